/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "policy/policy.h"

#include <stdlib.h>

#include "base/file.h"
#include "base/hash.h"
#include "policy/names.h"
#include "syntax/release.h"

partcap_policy *partcap_policy_load(const char *file, partcap_error *error)
{
	size_t length;
	char *text = file_read(file, POLICY_SIZE_LIMIT, &length, error);
	partcap_policy *policy = text ? partcap_policy_parse(text, length, file, error) : NULL;

	free(text);
	if (!policy || policy_look_up(policy))
		return policy;
	partcap_policy_destroy(policy);
	error_set(error, "%s: out of memory", file);
	return NULL;
}

static void rules_clear(struct partition_policy *rules)
{
	if (rules->owns_overrides)
		free(rules->overrides);
}

void partcap_policy_destroy(partcap_policy *policy)
{
	if (!policy)
		return;
	for (size_t i = 0; i < policy->count; i++)
		rules_clear(&policy->partitions[i]);
	for (size_t i = 0; i < policy->exemption_count; i++)
		exemption_clear(&policy->exemptions[i]);
	rules_clear(&policy->defaults);
	if (policy->gpu_nodes) {
		rules_clear(&policy->gpu_nodes->rules);
		json_decref(policy->gpu_nodes->borrowing_qos);
	}
	free(policy->gpu_nodes);
	json_decref(policy->document);
	free(policy->exemptions);
	free(policy->partitions);
	free(policy);
}

size_t partcap_policy_partition_count(const partcap_policy *policy)
{
	return policy->count;
}

const char *partcap_policy_partition_name(const partcap_policy *policy, size_t index)
{
	return index < policy->count ? policy->partitions[index].name : NULL;
}

const struct partition_policy *policy_find(const partcap_policy *policy, struct slice name)
{
	for (size_t i = 0; i < policy->count; i++)
		if (slice_is(name, policy->partitions[i].name))
			return &policy->partitions[i];
	return NULL;
}

bool rules_are_exact(const struct partition_policy *rules)
{
	return rules && rules->totals == TOTALS_EXACT && rules->has[RULE_SHARE] &&
	       rules->rule_modes[RULE_SHARE] != PARTCAP_MODE_OFF;
}

bool policy_has_exact(const partcap_policy *policy)
{
	for (size_t i = 0; i < policy->count; i++)
		if (rules_are_exact(&policy->partitions[i]))
			return true;
	return rules_are_exact(policy_gpu_nodes_rules(policy));
}

bool policy_qos_borrows(const partcap_policy *policy, const char *qos)
{
	return policy_gpu_nodes_mode(policy) != PARTCAP_MODE_OFF &&
	       names_have_all(policy->gpu_nodes->borrowing_qos, qos, true);
}

bool policy_exempts_by(const partcap_policy *policy, enum exemption_kind kind)
{
	for (size_t i = 0; i < policy->exemption_count; i++)
		if (policy->exemptions[i].kind == kind)
			return true;
	return false;
}

bool partcap_policy_uses_accounts(const partcap_policy *policy)
{
	return policy_exempts_by(policy, EXEMPT_ACCOUNT);
}

bool rules_suit(const struct partition_policy *rules, uint32_t release, bool from_lua,
		partcap_error *error)
{
	if (rules->mode == PARTCAP_MODE_OFF)
		return true;
	if (rules->totals == TOTALS_HRES && release && release < RELEASE_HRES)
		return error_set(error,
				 "partitions.%s.totals: \"hres\" needs Slurm 25.05 or later, and "
				 "this is %" PRIu32 ".%02" PRIu32,
				 rules->name, release / 100, release % 100);
	if (rules->totals == TOTALS_GRES && from_lua)
		return error_set(error,
				 "partitions.%s.totals: \"gres\" needs the C plugins, since Lua "
				 "can neither keep the tokens "
				 "true through updates nor keep them from job steps",
				 rules->name);
	return true;
}

bool policy_needs_lookup(const partcap_policy *policy)
{
	for (size_t i = 0; i < policy->exemption_count; i++)
		if (exemption_needs_lookup(&policy->exemptions[i]))
			return true;
	return false;
}

bool policy_look_up(partcap_policy *policy)
{
	for (size_t i = 0; i < policy->exemption_count; i++)
		if (!exemption_resolve(&policy->exemptions[i], true))
			return false;
	return true;
}

static uint64_t digest_ids(uint64_t digest, const struct ids *ids)
{
	for (size_t i = 0; i < ids->count; i++)
		digest = hash_number(digest, ids->values[i]);
	return digest * 31 + ids->count;
}

uint64_t policy_lookup_digest(const partcap_policy *policy)
{
	uint64_t digest = 1;

	for (size_t i = 0; i < policy->exemption_count; i++)
		digest = digest_ids(digest_ids(digest, &policy->exemptions[i].users),
				    &policy->exemptions[i].groups) +
			 (policy->exemptions[i].unknown != NULL);
	return digest;
}
