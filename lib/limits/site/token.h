/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Totals by tokens. Each node has tokens for a partition's share, each job asks for as many as it
 * can hold, and Slurm's scheduler keeps the sum. GRES and hierarchical resources differ only in the
 * field that the tokens are written to.
 */
#ifndef PARTCAP_TOKEN_H
#define PARTCAP_TOKEN_H

#include "site/site.h"
#include "syntax/token_list.h"

struct charge {
	uint64_t of[PARTCAP_RESOURCES];
	bool exact;
};

/* partcap_cpu_mem */
struct word token_name(const struct partition *partition, partcap_resource resource);
/* How many a node of the group is to have. */
uint64_t token_count(const struct node_group *group, partcap_resource resource);

/* The field of a request that a partition's tokens go in. */
const char *token_field(const partcap_request *request, const struct partition *partition);
void tokens_write(struct text *out, const struct partition *partition, const struct charge *charge);

/* Finds another GRES to which Slurm gives the token's id, so that slurmctld would not start. */
bool token_find_collision(const partcap_site *site, const struct partition *partition,
			  partcap_resource resource, struct word *other);

#endif
