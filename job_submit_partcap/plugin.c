/* SPDX-License-Identifier: GPL-2.0-or-later */
/* job_submit/partcap: the entry points that slurmctld calls. */
#include "edit.h"
#include "controller/state.h"
#include "job_limits.h"
#include "load_wrapper.h"
#include "translate.h"

PLUGIN("job_submit/partcap");

EXPORTED int job_submit(job_desc_msg_t *desc, uint32_t submit_uid, char **err_msg);
EXPORTED int job_modify(job_desc_msg_t *desc, job_record_t *job,
			uint32_t submit_uid MODIFY_MESSAGE_PARAMETER);

int init(void)
{
	load_wrapper(state_open().policy);
	return SLURM_SUCCESS;
}

FINI_TYPE fini(void)
{
	state_close();
	return FINI_RESULT;
}

/* Tells the log and the user, and returns the hook's result. */
static int announce(const partcap_decision *decision, const partcap_request *request,
		    char **message)
{
	char text[PARTCAP_REPORT_SIZE];

	state_record(decision, request);
	partcap_report_user(decision, text, sizeof(text));
	/* After what earlier plugins have said. */
	if (message && *text)
		edit_append(message, "\n", text);
	return partcap_decision_status(decision);
}

static int judge_submission(const partcap_view *view, job_desc_msg_t *desc, char **message)
{
	partcap_decision decision;
	partcap_request request;
	const char *fault = translate_submission(desc, &request);
	const partcap_verdict *verdict = decision.verdicts;
	struct job_limits limits;
	int result;

	job_limits_read(desc, &request, &limits);
	if (fault)
		partcap_decide_blind(view->policy, NULL, &request, fault, &decision);
	else if (!view->site)
		partcap_decide_blind(view->policy,
				     request.partition && *request.partition ? request.partition
									     : default_part_name,
				     &request, view->fault, &decision);
	else
		job_limits_decide(view->site, desc, &request, &limits, &decision);
	/* Before the edits, which free strings that the request borrows. */
	result = announce(&decision, &request, message);
	if (verdict->mode == PARTCAP_MODE_ENFORCE && verdict->outcome == PARTCAP_REWRITE)
		edit_descriptor(desc, verdict);
	return result;
}

static int judge_update(const partcap_view *view, job_desc_msg_t *desc, job_record_t *job,
			char **message)
{
	partcap_request request, change;
	partcap_decision decision;
	const char *fault = translate_job(job, &request);
	int result;

	translate_update(desc, fault ? NULL : job, &change);
	if (!fault && view->site)
		partcap_decide_update(view->site, &request, &change, &decision);
	else
		partcap_decide_update_blind(view->policy, view->site,
					    change.partition ? change.partition : request.partition,
					    &request, &change, fault ? fault : view->fault,
					    &decision);
	result = announce(&decision, &decision.verdicts->request, message);
	edit_descriptor(desc, decision.verdicts);
	edit_record(job, decision.verdicts);
	return result;
}

/* The submitting uid decides nothing: a job is judged the same whoever sends it. */
int job_submit(job_desc_msg_t *desc, uint32_t submit_uid, char **err_msg)
{
	int result = partcap_probe_answer(desc->partition);
	partcap_view view = state_acquire();

	(void)submit_uid;
	if (!result && view.policy)
		result = judge_submission(&view, desc, err_msg);
	state_release();
	return result;
}

int job_modify(job_desc_msg_t *desc, job_record_t *job,
	       uint32_t submit_uid MODIFY_MESSAGE_PARAMETER)
{
	partcap_view view = state_acquire();
	int result = view.policy ? judge_update(&view, desc, job, MODIFY_MESSAGE) : SLURM_SUCCESS;

	(void)submit_uid;
	state_release();
	return result;
}
