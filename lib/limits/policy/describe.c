/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Says in one line how a policy's rules were read. */
#include "policy/policy.h"

static void describe_overrides(const struct partition_policy *rules, struct text *text)
{
	static const char *const selectors[] = {"nodes", "feature", "GPU type"};

	for (size_t i = 0; i < rules->override_count; i++) {
		text_add(text, " (with %s %s", selectors[rules->overrides[i].selector],
			 word_safe(slice_of(rules->overrides[i].value)).text);
		terms_describe(&rules->overrides[i].terms, text);
		text_add(text, ")");
	}
}

void partcap_policy_describe(const partcap_policy *policy, size_t index, char *buffer, size_t size)
{
	static const char *const rule_names[] = {"share", "per_gpu", "require_gpu"};
	struct text text = text_open(buffer, size);
	const struct partition_policy *rules;

	if (index >= policy->count)
		return;
	rules = &policy->partitions[index];
	text_add(&text, "%s", partcap_mode_name(rules->mode));
	for (enum rule rule = 0; rule < RULES; rule++)
		if (rules->has[rule] && rules->rule_modes[rule] != rules->mode)
			text_add(&text, ", %s in %s", rule_names[rule],
				 partcap_mode_name(rules->rule_modes[rule]));
	if (rules->totals)
		text_add(&text, "; totals by %s", totals_names[rules->totals]);
	if (rules->shares_with)
		text_add(&text, "; shares with %s", rules->shares_with);
	if (rules->borrows)
		text_add(&text, "; borrows what is idle");
	if (rules->share_from_slurm)
		text_add(&text, "; share from MaxCPUsPerNode and MaxMemPerCPU");
	terms_describe(&rules->terms, &text);
	text_add(&text, "%s%s%s", rules->require_gpu ? "; jobs need a GPU" : "",
		 rules->never_rewrites ? "; never rewrites"
		 : rules->quiet	       ? "; rewrites quietly"
				       : "",
		 rules->accepts_on_error ? "; accepts what it cannot judge" : "");
	describe_overrides(rules, &text);
}

bool partcap_policy_describe_gpu_nodes(const partcap_policy *policy, char *buffer, size_t size)
{
	const struct gpu_nodes_policy *gpu_nodes = policy->gpu_nodes;
	struct text text = text_open(buffer, size);
	size_t i;
	json_t *qos;

	if (!gpu_nodes)
		return false;
	text_add(&text, "%s", partcap_mode_name(gpu_nodes->rules.mode));
	terms_describe(&gpu_nodes->rules.terms, &text);
	describe_overrides(&gpu_nodes->rules, &text);
	text_add(&text, "; %s", gpu_nodes->steers ? "steers" : "does not steer");
	if (gpu_nodes->lends)
		text_add(&text, "; lends while %g%% of the GPUs stay ready",
			 (double)gpu_nodes->ready / 100);
	json_array_foreach(gpu_nodes->borrowing_qos, i, qos)
		text_add(&text, "%s%s", i ? ", " : "; borrowers have QOS ",
			 word_safe(slice_of(json_string_value(qos))).text);
	if (gpu_nodes->rules.accepts_on_error)
		text_add(&text, "; accepts what it cannot judge");
	return true;
}
