/* SPDX-License-Identifier: GPL-2.0-or-later */
/* prep/partcap: hides a running job's tokens from its steps. The scheduler keeps its own copy. */
#include "controller/compat.h"

#include PREP_HEADER

#include "syntax/token_list.h"

PLUGIN("prep/partcap");

EXPORTED void prep_p_register_callbacks(prep_callbacks_t *callbacks);
EXPORTED int prep_p_prolog(job_env_t *environment, slurm_cred_t *credential);
EXPORTED int prep_p_epilog(job_env_t *environment, slurm_cred_t *credential);
EXPORTED int prep_p_prolog_slurmctld(job_record_t *job, bool *async);
EXPORTED int prep_p_epilog_slurmctld(job_record_t *job, bool *async);
EXPORTED void prep_p_required(prep_call_type_t type, bool *required);

/* Called with the job write lock held. */
static int set_masked(job_record_t *job, bool masked, bool *async)
{
	char list[2048];
	struct text text = text_open(list, sizeof(list));

	*async = false;
	if (!LAYOUT_AGREES(job)) {
		log_var(LOG_LEVEL_ERROR, "partcap: steps will wait for each other: %s",
			LAYOUT_FAULT("job"));
		return SLURM_SUCCESS;
	}
	if (!tokens_in(job->tres_per_node))
		return SLURM_SUCCESS;
	tokens_mask(&text, job->tres_per_node, masked);
	if (!text.cut) {
		xfree(job->tres_per_node);
		job->tres_per_node = xstrdup(list);
	}
	return SLURM_SUCCESS;
}

int prep_p_prolog_slurmctld(job_record_t *job, bool *async)
{
	return set_masked(job, true, async);
}

/* A job that is requeued is judged by its tokens again. */
int prep_p_epilog_slurmctld(job_record_t *job, bool *async)
{
	return set_masked(job, false, async);
}

void prep_p_required(prep_call_type_t type, bool *required)
{
	*required = type == PREP_PROLOG_SLURMCTLD || type == PREP_EPILOG_SLURMCTLD;
}

/* Slurm wants the rest of the interface too, and also loads it into slurmd. */

int init(void)
{
	return SLURM_SUCCESS;
}

FINI_TYPE fini(void)
{
	return FINI_RESULT;
}

void prep_p_register_callbacks(prep_callbacks_t *callbacks)
{
	(void)callbacks;
}

int prep_p_prolog(job_env_t *environment, slurm_cred_t *credential)
{
	(void)environment;
	(void)credential;
	return SLURM_SUCCESS;
}

int prep_p_epilog(job_env_t *environment, slurm_cred_t *credential)
{
	(void)environment;
	(void)credential;
	return SLURM_SUCCESS;
}
