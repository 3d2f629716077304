/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The plan that gives all jobs without a GPU one share. It assigns no partition a role. */
#ifndef PARTCAP_INIT_GPU_NODES_H
#define PARTCAP_INIT_GPU_NODES_H

#include "init/proposal.h"

/* `usage` is under no rules. */
json_t *plan_gpu_nodes(const struct cluster_usage *usage, const struct grounds *grounds,
		       partcap_error *error);

/* Its parts. `caps` is as in keep_choice.h. The first is false if memory runs out. */
bool gpu_nodes_size(json_t *plan, const partcap_site *site, const struct grounds *grounds,
		    const struct amounts *caps);
void gpu_nodes_add_borrowers(json_t *plan, const struct cluster_usage *usage,
			     const struct grounds *grounds);
bool gpu_nodes_add_per_gpu(json_t *plan, const partcap_site *site, const struct grounds *grounds);

/* Takes a partition's per_gpu or borrows back where `finding` is its fault. True if it did. */
bool gpu_nodes_yield(json_t *plan, const json_t *finding);
/* Says what the keep leaves CPU jobs. `site` is under the plan's policy. */
void gpu_nodes_explain_shares(json_t *plan, const partcap_site *site);

#endif
