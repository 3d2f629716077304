/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a policy needs of slurm.conf, from the findings of `doctor`. */
#ifndef PARTCAP_INIT_NEEDS_H
#define PARTCAP_INIT_NEEDS_H

#include "init/proposal.h"

/* What `doctor` would find once the policy is in force. */
json_t *needs_examine(const struct cluster_usage *usage, const json_t *conditions);
/* The lists that proposal_make() names. */
json_t *needs_find(const struct cluster_usage *usage, const struct grounds *grounds);

#endif
