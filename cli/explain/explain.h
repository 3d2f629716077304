/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A decision in full, for people who ask before they submit. */
#ifndef PARTCAP_EXPLAIN_H
#define PARTCAP_EXPLAIN_H

#include "usage/usage.h"

/* What would become of the job if every mode but `off` were enforced. */
const partcap_verdict *decision_gravest(const partcap_decision *decision);

/*
 * The gravest verdict among a job's components, with the footprint on each shape. Fails for a
 * partition that Slurm does not have.
 */
json_t *explain_job(const struct cluster_usage *usage, const partcap_sbatch *job, uint32_t user,
		    partcap_error *error);

#endif
