/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "init/needs.h"

#include "doctor/doctor.h"
#include "init/limits.h"
#include "init/token_conf.h"

static void add_once(json_t *list, struct slice line)
{
	for (size_t i = 0; i < json_array_size(list); i++)
		if (slice_is(line, json_string_value(json_array_get(list, i))))
			return;
	json_array_append_new(list, json_stringn(line.start, line.length));
}

/* A line that lifts a limit waits until the policy's own holds, and is left out if there is none.
 */
static void add_setting(json_t *needs, const partcap_site *site, const char *key, struct slice line)
{
	struct lifted_limit limit;

	if (!limit_read_lifted(site, line, &limit))
		add_once(json_object_get(needs, key), line);
	else if (limit_has_equal(site, &limit))
		add_once(json_object_get(needs, "slurm_conf_once_enforced"), line);
	else
		add_once(json_object_get(needs, "limits_kept"), slice_of(limit_name(&limit).text));
}

/* False unless the fix is `lead` and then lines of slurm.conf. */
static bool add_settings(json_t *needs, const partcap_site *site, const char *key, const char *fix,
			 const char *lead)
{
	struct slice line;

	if (strncmp(fix, lead, strlen(lead)) != 0)
		return false;
	for (fix += strlen(lead); slice_next_by(&fix, ";", &line); fix += strspn(fix, "; "))
		add_setting(needs, site, key, line);
	return true;
}

static void add_fix(json_t *needs, const partcap_site *site, const json_t *finding)
{
	const char *fix = member_text(finding, "fix"), *code = member_text(finding, "code");

	/* The tokens' own lines cover these. */
	if (!strncmp(code, "tokens-", 7) || !strcmp(code, "prep-missing"))
		return;
	/* To lower what jobs get by default is the admin's choice, unless a promise rests on it. */
	if (!strcmp(code, "gpu-default-over-rest") && !member_is_true(finding, "breaks")) {
		add_once(json_object_get(needs, "advice"), slice_of(fix));
		return;
	}
	/* A fix that names no value is no line to paste. */
	if (strchr(fix, '=') &&
	    (add_settings(needs, site, "slurm_conf", fix, FIX_SETS) ||
	     add_settings(needs, site, "slurm_conf", fix, FIX_ADDS) ||
	     add_settings(needs, site, "slurm_conf_once_enforced", fix, FIX_SETS_LATER)))
		return;
	if (member_is_true(finding, "breaks") || strstr(code, "-unverified") ||
	    strstr(code, "-leftover"))
		add_once(json_object_get(needs, "other_changes"), slice_of(fix));
	else if (!strcmp(code, "memory-default-missing"))
		json_array_append_new(json_object_get(needs, "other_changes"),
				      json_of_format("%s; %s", member_text(finding, "cause"), fix));
	else if (!strncmp(code, "backfill-", 9) ||
		 list_has("tiers-unequal,gpus-bound-to-sockets", slice_of(code)))
		add_once(json_object_get(needs, "advice"), slice_of(fix));
}

json_t *needs_examine(const struct cluster_usage *usage, const json_t *conditions)
{
	/* The nodes' health and the loaded plugins do not bear on a policy that is not in force. */
	json_t *lasting = json_pack("{s:b, s:O*, s:O*}", "enforces_binding",
				    member_is_true(conditions, "enforces_binding"), "partitions",
				    json_object_get(conditions, "partitions"), "qos",
				    json_object_get(conditions, "qos"));
	json_t *checkup = doctor_examine(usage, lasting);
	json_t *findings = json_incref(json_object_get(checkup, "findings"));

	json_decref(checkup);
	json_decref(lasting);
	return findings;
}

json_t *needs_find(const struct cluster_usage *usage, const struct grounds *grounds)
{
	const char *plugins = member_text(grounds->conditions, "submit_plugins");
	json_t *findings = needs_examine(usage, grounds->conditions), *finding;
	json_t *needs = findings ? token_conf(usage) : NULL;
	size_t index;

	json_object_set_new(needs, "slurm_conf_once_enforced", json_array());
	json_object_set_new(needs, "other_changes", json_array());
	json_object_set_new(needs, "limits_kept", json_array());
	json_object_set_new(needs, "advice", json_array());
	json_array_foreach(findings, index, finding)
		add_fix(needs, usage->site, finding);
	if (!strstr(plugins, "partcap") && !grounds->uses_lua)
		json_array_append_new(json_object_get(needs, "slurm_conf"),
				      json_of_format("JobSubmitPlugins=%s%spartcap", plugins,
						     *plugins ? "," : ""));
	json_decref(findings);
	return needs;
}
