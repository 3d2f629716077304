/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Checks a request on all groups of a partition, however Slurm may raise its CPUs. */
#ifndef PARTCAP_ASSESS_H
#define PARTCAP_ASSESS_H

#include "footprint/choice.h"
#include "rules/rules.h"

/* The repair and the message both start from this. It points into itself and to the request. */
struct assessment {
	const partcap_request *request;
	const struct queue *queue; /* as the request's choice of nodes narrows it */
	struct fault fault;
	struct reach reach; /* only of a safe request */
	/* Only of a readable one: */
	struct demand stock; /* without Slurm's raise */
	struct chosen chosen;
};

/* Returns whether the request is safe. */
bool rules_assess(const partcap_request *request, const struct queue *queue, enum origin origin,
		  struct assessment *found);
/* What stock Slurm would give the request, safe or not. Nothing if it is unreadable. */
partcap_footprint assessment_footprint(const struct assessment *found);
struct fault rules_check(const partcap_request *request, const struct queue *queue,
			 enum origin origin);

#endif
