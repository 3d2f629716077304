/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds requests that pass, to offer in place of a refused one. Each is judged first. */
#ifndef PARTCAP_SUGGEST_H
#define PARTCAP_SUGGEST_H

#include "footprint/budget.h"
#include "repair/candidate.h"

/* As sbatch options; each is empty where there is none. */
struct suggestions {
	char same[OPTIONS_SIZE]; /* the same amounts, in other options */
	char smaller[OPTIONS_SIZE];
	char more_gpus[OPTIONS_SIZE];
	char spread[OPTIONS_SIZE];
	bool any;	   /* one passes, though it may need no option at all */
	bool drops_choice; /* each needs the job's --nodelist, --exclude and --constraint gone */
	bool drops_gpus;   /* `smaller` has none, although the job asked for some */
	uint32_t tasks_to_add; /* `same` is the job with this --ntasks, and no other change */
};

/* The request in another partition, to which its lists of nodes do not apply. */
static inline partcap_request request_moved(const partcap_request *request,
					    const struct partition *other)
{
	partcap_request moved = *request;

	moved.partition = other->conf->name;
	moved.nodes = moved.exclude = NULL;
	return moved;
}

/* A job as another partition takes it. */
struct move {
	char options[OPTIONS_SIZE]; /* empty where the job is too large there */
	bool as_it_is;		    /* only its partition and its lists of nodes change */
};

/* Another partition for a job that `from` refuses; NULL if there is none. */
const struct partition *suggest_partition(const partcap_site *site, const struct partition *from,
					  const partcap_request *request, struct budget *budget,
					  struct move *move);

/* Where the budget runs out, it leaves the best that it has found. */
void suggest_requests(const struct partition *whole, const struct check *found,
		      struct budget *budget, struct suggestions *out);

#endif
