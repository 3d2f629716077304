/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the checks of `status` share. */
#ifndef PARTCAP_STATUS_SURVEY_H
#define PARTCAP_STATUS_SURVEY_H

#include "status/status.h"

struct status_survey {
	struct cluster_usage *usage;
	json_t *flags;
	const json_t **gpu_waits;
};

/* Takes `message` over. */
static inline void flag(struct status_survey *survey, const char *code, const char *key,
			const char *subject, json_t *message)
{
	json_array_append_new(survey->flags, json_pack("{s:s, s:o, s:o}", "code", code, key,
						       document_text(subject), "message", message));
}

/* Flags the nodes whose AllocTRES is not what their jobs hold. */
void survey_slurms_counts(struct status_survey *survey, const json_t *activity);
/* The share of gpu_nodes on one node; NULL where there is none. */
json_t *survey_cpu_jobs(struct status_survey *survey, uint32_t number);
/* The same over all of `nodes`, which are in the cluster's order. */
json_t *survey_gpu_nodes(const struct cluster_usage *usage, const json_t *nodes);

#endif
