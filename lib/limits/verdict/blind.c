/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Decisions that do not come from the rules: for a job that cannot be judged, or is let off. */
#include "verdict/verdict.h"

static int strictness(const struct rules *rules)
{
	if (!rules)
		return 0;
	return (int)rules->mode * 2 + (rules->mode && !rules->accepts_on_error);
}

static const struct rules *strictest(const partcap_policy *policy, const char *partitions)
{
	const struct rules *found = NULL;
	struct slice name;

	for (size_t i = 0; !partitions && i < policy->count; i++)
		if (strictness(&policy->partitions[i]) > strictness(found))
			found = &policy->partitions[i];
	while (slice_next(&partitions, &name))
		if (strictness(policy_find(policy, name)) > strictness(found))
			found = policy_find(policy, name);
	return found;
}

void partcap_decide_blind(const partcap_policy *policy, const char *partitions,
			  const partcap_request *request, const char *cause,
			  partcap_decision *decision)
{
	const struct rules *rules = strictest(policy, partitions);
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
	verdict_say(verdict, "The job cannot be judged for partition %s: %s.", rules->name, line);
	verdict_say(verdict, "%s; please tell the cluster's administrators.",
		    refuses ? "It is refused" : "It passes unchecked");
	verdict_close(verdict, refuses ? PARTCAP_REJECT : PARTCAP_ACCEPT, "cannot-judge");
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
		verdict_close(verdict, PARTCAP_ACCEPT, "exempt");
		decision->count = 1;
	}
}
