/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "policy/sharing.h"

#include "base/arith.h"

bool sharing_read(const struct json_cursor *partition, struct partition_policy *rules)
{
	struct json_cursor with = cursor_member(partition, "shares_with"),
			   borrows = cursor_member(partition, "borrows");

	if (!cursor_string(&with, &rules->shares_with) || !cursor_bool(&borrows, &rules->borrows))
		return false;
	if (!rules->borrows)
		return true;
	if (rules->shares_with)
		return cursor_fail(&borrows, "contradicts \"shares_with\": a job is either in a "
					     "share or borrows from one");
	rules->terms = (struct terms){.share[PARTCAP_GPUS] = {LIMIT_ABSOLUTE, 0}};
	rules->overrides = NULL;
	rules->override_count = 0;
	rules->require_gpu = rules->has[RULE_PER_GPU] = false;
	rules->has[RULE_SHARE] = true;
	return true;
}

bool sharing_is_absent(const struct json_cursor *defaults)
{
	static const char *const keys[] = {"shares_with", "borrows"};

	for (size_t i = 0; i < COUNT_OF(keys); i++) {
		struct json_cursor key = cursor_member(defaults, keys[i]);

		if (key.value)
			return cursor_fail(&key, "cannot be a default; give it for each partition "
						 "that it is meant for");
	}
	return true;
}

static bool can_share(const struct json_cursor *partition, const struct partition_policy *rules,
		      const struct partition_policy *owner)
{
	static const char *const taken[] = {"share", "overrides"};
	struct json_cursor with = cursor_member(partition, "shares_with"),
			   totals = cursor_member(partition, "totals");
	struct word name = word_safe(slice_of(rules->shares_with));

	if (!owner)
		return cursor_fail(&with, "\"%s\" is not under \"partitions\"", name.text);
	if (owner->shares_with)
		return cursor_fail(&with,
				   "%s itself shares with %s; name the partition that has the "
				   "share and \"totals\": \"exact\"",
				   name.text, word_safe(slice_of(owner->shares_with)).text);
	if (owner->totals != TOTALS_EXACT)
		return cursor_fail(&with,
				   "needs \"totals\": \"exact\" on partition %s, since \"%s\" "
				   "counts each partition by itself",
				   name.text, totals_names[owner->totals]);
	if (totals.value && rules->totals != TOTALS_EXACT)
		return cursor_fail(&totals,
				   "must be \"exact\" beside \"shares_with\", or be left out");
	if (!owner->has[RULE_SHARE] || owner->borrows)
		return cursor_fail(
			&with, "%s %s; name a partition with a \"share\" and \"totals\": \"exact\"",
			name.text, owner->borrows ? "borrows" : "has no share");
	for (size_t i = 0; i < COUNT_OF(taken); i++) {
		struct json_cursor key = cursor_member(partition, taken[i]);

		if (key.value)
			return cursor_fail(
				&key,
				"contradicts \"shares_with\", which takes that of partition %s",
				name.text);
	}
	return true;
}

static bool take_share(const struct json_cursor *partition, struct partition_policy *rules,
		       const struct partition_policy *owner)
{
	const struct limit *gpus = &owner->terms.share[PARTCAP_GPUS];

	rules->share_owner = owner;
	rules->totals = TOTALS_EXACT;
	rules->has[RULE_SHARE] = true;
	rules->share_from_slurm = owner->share_from_slurm;
	rules->rule_modes[RULE_SHARE] =
		(partcap_mode)min_of(rules->rule_modes[RULE_SHARE], owner->rule_modes[RULE_SHARE]);
	memcpy(rules->terms.share, owner->terms.share, sizeof(rules->terms.share));
	rules->overrides = owner->overrides;
	rules->override_count = owner->override_count;
	if (gpus->kind && !gpus->value && !owner->override_count &&
	    (rules->require_gpu || rules->has[RULE_PER_GPU]))
		return cursor_fail(
			partition,
			"its rules for GPUs contradict the share of partition %s, which has no GPU",
			owner->name);
	return true;
}

bool sharing_link(const struct json_cursor *partitions, partcap_policy *policy)
{
	for (struct partition_policy *rules = policy->partitions;
	     rules < policy->partitions + policy->count; rules++) {
		struct json_cursor partition = cursor_member(partitions, rules->name);
		const struct partition_policy *owner;

		rules->share_owner = rules;
		if (!rules->shares_with)
			continue;
		owner = policy_find(policy, slice_of(rules->shares_with));
		if (!can_share(&partition, rules, owner) || !take_share(&partition, rules, owner))
			return false;
	}
	return true;
}
