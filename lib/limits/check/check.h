/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Checks a request on all groups of a partition, however Slurm may raise its CPUs. */
#ifndef PARTCAP_CHECK_H
#define PARTCAP_CHECK_H

#include "footprint/choice.h"
#include "check/rules.h"

/* The repair and the message both start from this. It points into itself and to the request. */
struct check {
	const partcap_request *request;
	const struct partition *partition; /* as the request's choice of nodes narrows it */
	struct fault fault;
	struct partition_footprint overall; /* only of a safe request */
	/* Only of a readable one: */
	struct resolved_request unraised; /* without Slurm's raise */
	struct chosen chosen;
};

/* Returns whether the request is safe. */
bool check_request(const partcap_request *request, const struct partition *partition,
		   enum origin origin, struct check *found);
/* What stock Slurm would give the request, safe or not. Nothing if it is unreadable. */
partcap_footprint check_footprint(const struct check *found);
struct fault check_fault(const partcap_request *request, const struct partition *partition,
			 enum origin origin);

#endif
