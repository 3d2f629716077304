/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Decisions that do not come from the rules: for a job that cannot be judged, or is exempted by a
 * hook. */
#include "decide/cannot_judge.h"

#include "decide/update_apply.h"
#include "footprint/target.h"
#include "message/verdict.h"

static int strictness(const struct partition_policy *rules)
{
	if (!rules)
		return 0;
	return (int)rules->mode * 2 + (rules->mode && !rules->accepts_on_error);
}

static const struct partition_policy *stricter(const struct partition_policy *one,
					       const struct partition_policy *other)
{
	return strictness(other) > strictness(one) ? other : one;
}

/* Those of "gpu_nodes", unless the job is seen to ask for a GPU, or to borrow by its QOS. */
static const struct partition_policy *rules_as_cpu_job(const partcap_policy *policy,
						       const partcap_request *request)
{
	struct gpu_request gpus;
	struct slice bad;

	if (!policy->gpu_nodes || (tres_parse_request(request, &gpus, &bad) && gpus.count) ||
	    policy_qos_borrows(policy, request->qos))
		return NULL;
	return policy_gpu_nodes_rules(policy);
}

static const struct partition_policy *strictest(const partcap_policy *policy,
						const partcap_site *site, const char *partitions,
						const partcap_request *request)
{
	const struct partition_policy *found = stricter(NULL, rules_as_cpu_job(policy, request));
	struct slice name;

	for (size_t i = 0; !partitions && i < policy->count; i++)
		found = stricter(found, &policy->partitions[i]);
	while (slice_next(&partitions, &name)) {
		const struct partition *partition = site ? site_find(site, name) : NULL;

		found = stricter(found, policy_find(policy, name));
		if (partition && partition->takes_jobs)
			found = stricter(found, partition->takes_jobs->rules);
	}
	return found;
}

static void say_cannot_judge(const struct partition_policy *rules, const partcap_request *request,
			     const char *cause, partcap_decision *decision)
{
	partcap_verdict *verdict = decision->verdicts;
	char line[768];
	struct text text = text_open(line, sizeof(line));
	bool refuses;

	decision->count = 1;
	verdict_start(verdict, request,
		      !rules		  ? PARTCAP_MODE_OFF
		      : request->has_mode ? request->mode
					  : rules->mode);
	if (!rules || verdict->mode == PARTCAP_MODE_OFF)
		return;
	refuses = verdict->mode == PARTCAP_MODE_ENFORCE && !rules->accepts_on_error;
	text_add_plain(&text, cause);
	verdict->partition = rules->name;
	if (rules->is_gpu_nodes)
		verdict_say(verdict, "The job cannot be judged for the nodes with GPUs: %s.", line);
	else
		verdict_say(verdict, "The job cannot be judged for partition %s: %s.", rules->name,
			    line);
	verdict_say(verdict, "%s; please tell the cluster's administrators.",
		    refuses ? "It is refused" : "It passes unchecked");
	verdict_close(verdict, refuses ? PARTCAP_REJECT : PARTCAP_ACCEPT, CODE_CANNOT_JUDGE);
}

void partcap_decide_blind(const partcap_policy *policy, const char *partitions,
			  const partcap_request *request, const char *cause,
			  partcap_decision *decision)
{
	say_cannot_judge(strictest(policy, NULL, partitions, request), request, cause, decision);
}

static bool says_nothing(const partcap_decision *decision)
{
	for (size_t i = 0; i < decision->count; i++)
		if (*decision->verdicts[i].message)
			return false;
	return true;
}

void decision_require_wrapper(const partcap_site *site, const char *partitions,
			      const partcap_request *request, partcap_decision *decision)
{
	const char *cause = wrapper_fault(site->cluster->settings.wrapper);
	struct partition_policy found = {0};
	struct targets targets;

	if (!cause)
		return;
	targets_resolve(site, partitions, SUBMITTED, &targets);
	for (size_t i = 0; i < targets.count; i++) {
		const struct partition *partition = targets.partitions[i];
		struct partition_policy rules;

		if (partition->largest_gpus && !partition_borrows(partition))
			found = *stricter(&found, rules_as_cpu_job(site->policy, request));
		if (!rules_are_exact(partition->rules))
			continue;
		rules = *partition->rules;
		rules.mode = rules.rule_modes[RULE_SHARE];
		found = *stricter(&found, &rules);
	}
	/* A job that passes unchecked must still meet the other rules. */
	if (found.mode == PARTCAP_MODE_ENFORCE && !found.accepts_on_error
		    ? !partcap_decision_status(decision)
		    : found.mode && says_nothing(decision))
		say_cannot_judge(&found, request, cause, decision);
}

static bool could_object(const partcap_policy *policy, const partcap_request *job,
			 const partcap_request *change)
{
	if ((change->account && policy_exempts_by(policy, EXEMPT_ACCOUNT)) ||
	    (change->qos && policy_exempts_by(policy, EXEMPT_QOS)) ||
	    (change->reservation && policy_exempts_by(policy, EXEMPT_RESERVATION)))
		return true;
	for (size_t i = 0; change->licenses && i < policy->count; i++)
		if (policy->partitions[i].totals == TOTALS_HRES)
			return true;
	return !(job->flags & PARTCAP_STARTED) &&
	       (partcap_update_matters(change) || change_chooses_nodes(change));
}

void partcap_decide_update_blind(const partcap_policy *policy, const partcap_site *site,
				 const char *partitions, const partcap_request *job,
				 const partcap_request *change, const char *cause,
				 partcap_decision *decision)
{
	say_cannot_judge(
		could_object(policy, job, change) ? strictest(policy, site, partitions, job) : NULL,
		job, cause, decision);
}

void partcap_decision_waive(partcap_decision *decision, const partcap_request *request,
			    const char *reason)
{
	for (size_t i = 0; i < decision->count; i++) {
		const partcap_verdict *found = &decision->verdicts[i];
		const char *partition = found->partition;
		partcap_verdict *verdict = decision->verdicts;

		if (found->outcome == PARTCAP_ACCEPT)
			continue;
		verdict_start(verdict, request, found->mode);
		verdict->partition = partition;
		verdict_say(verdict, "The job is exempt by the site's own rule: %s",
			    word_safe(slice_of(reason)).text);
		verdict_close(verdict, PARTCAP_ACCEPT, CODE_EXEMPT);
		decision->count = 1;
	}
}
