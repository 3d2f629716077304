/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One mode's rules at work on a new job's partitions. */
#ifndef PARTCAP_PASS_H
#define PARTCAP_PASS_H

#include "footprint/target.h"
#include "rules/repair.h"

struct pass {
	const partcap_request *request;
	const struct targets *targets;
	partcap_verdict *verdict;
	struct draft draft;
	const char *code;
	const struct queue *decider;
	const partcap_policy *policy;
	const struct queue *exempted; /* the first whose rules an exemption has set aside */
	const struct queue *placed;   /* the one for which the draft has its footprint */
	struct assessment first;      /* of the request in its first partition */
	enum repair first_repair;     /* and what came of repairing it there */
	size_t kept;
	bool dropped[MAX_TARGETS];
};

static inline const struct exemption *pass_exemption(const struct pass *pass,
						     const struct queue *queue)
{
	return exemption_find(pass->policy, queue->settings, pass->request, queue->config->name);
}

/* The partition with the rules of this pass; NULL if it has none. */
static inline const struct queue *pass_queue(const struct pass *pass, size_t index)
{
	return target_at(pass->targets->queues[index], pass->verdict->mode, pass->request);
}

/* Returns NULL, or why the job cannot have its tokens. */
const char *pass_settle_tokens(struct pass *pass);
void pass_conclude(struct pass *pass);

#endif
