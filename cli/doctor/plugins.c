/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Findings about what slurmctld has loaded, and about the modes that keep it from acting. */
#include "doctor/doctor.h"

/* Slurm takes a plugin's name with or without its type. */
static struct slice without_type(struct slice name)
{
	const char *slash = memrchr(name.start, '/', name.length);

	return slash ? (struct slice){slash + 1, name.length - (size_t)(slash + 1 - name.start)}
		     : name;
}

static bool has_plugin(const char *plugins, const char *wanted)
{
	struct slice name;

	while (slice_next(&plugins, &name))
		if (slice_is(without_type(name), wanted))
			return true;
	return false;
}

/* job_submit_g_submit() calls the plugins in their order, and each can change the job. */
static void check_order(struct checkup *checkup, const char *plugins, const char *own)
{
	char later_names[300], other_names[600];
	struct text later = text_open(later_names, sizeof(later_names));
	struct text others = text_open(other_names, sizeof(other_names));
	bool is_past = false;
	struct slice name;

	while (slice_next(&plugins, &name)) {
		if (slice_is(without_type(name), own)) {
			is_past = true;
			continue;
		}
		text_add(&others, "%s,", word_safe(name).text);
		/* These only read a job. */
		if (is_past && !list_has("logging,require_timelimit,throttle", without_type(name)))
			text_join(&later, " and ", "%s", word_safe(name).text);
	}
	if (later.length)
		checkup_add(checkup, false, "plugin-not-last", NULL,
			    json_of_format("JobSubmitPlugins has %s after %s, so a job can get "
					   "another partition or size after partcap has judged it",
					   later_names, own),
			    json_of_format(FIX_SETS "JobSubmitPlugins=%s%s", other_names, own));
}

static void check_lua_route(struct checkup *checkup, const char *snapshot)
{
	if (*snapshot && strcmp(snapshot, "current") != 0)
		checkup_add(checkup, false, "snapshot-not-current", NULL,
			    json_of_format("%s, by which the Lua route judges, is %s",
					   PARTCAP_SNAPSHOT_FILE, snapshot),
			    json_of_format("beside slurm.conf run `partcap snapshot %s`",
					   PARTCAP_SNAPSHOT_FILE));
	checkup_add(
		checkup, false, "lua-route-unverified", NULL,
		json_string("JobSubmitPlugins has lua but not partcap, so the policy applies only "
			    "if job_submit.lua calls partcap"),
		json_string("try a job that `partcap explain` rejects with `sbatch --test-only`"));
}

json_t *fix_for_wrapper(const struct checkup *checkup)
{
	const char *plugins = member_text(checkup->conditions, "submit_plugins");

	if (checkup->usage->site->cluster->settings.wrapper == PARTCAP_WRAPPER_FORWARDS)
		return json_string("build partcap for this exact version of Slurm, install it, and "
				   "restart slurmctld");
	if (has_plugin(plugins, "partcap"))
		return json_string(
			"restart slurmctld, which then loads it; if it cannot, its log says why");
	if (has_plugin(plugins, "lua"))
		return json_string(
			"add partcap to JobSubmitPlugins, which loads it; or, to stay on the Lua "
			"route, put the folder of partcap's select_cons_tres.so first in "
			"PluginDir. Then restart slurmctld");
	return json_string(
		"put partcap in JobSubmitPlugins, which loads it, and restart slurmctld");
}

static void check_wrapper(struct checkup *checkup)
{
	const partcap_site *site = checkup->usage->site;

	if (site->cluster->settings.wrapper == PARTCAP_WRAPPER_UNKNOWN &&
	    policy_has_exact(site->policy))
		checkup_add(
			checkup, false, "wrapper-unverified", NULL,
			json_string("the policy needs partcap's wrapper around select/cons_tres, "
				    "and partcap cannot tell whether slurmctld has it: its submit "
				    "hook did not answer, or the snapshot does not say"),
			json_string("with partcap in JobSubmitPlugins, restart slurmctld and run "
				    "`partcap doctor` without --cluster"));
}

void checkup_plugins(struct checkup *checkup)
{
	const json_t *conditions = checkup->conditions;
	const char *plugins = member_text(conditions, "submit_plugins");

	check_wrapper(checkup);
	if (strstr(member_text(conditions, "select_type"), "cons_res") &&
	    !policy_has_exact(checkup->usage->site->policy))
		checkup_add(checkup, false, "select-cons-res", NULL,
			    json_string("select/cons_res takes GPUs only as --gres, and Slurm "
					"23.11 no longer has it"),
			    json_string(FIX_SETS "SelectType=select/cons_tres"));
	if (!json_object_get(conditions, "submit_plugins"))
		return;
	if (has_plugin(plugins, "partcap")) {
		check_order(checkup, plugins, "partcap");
	} else if (has_plugin(plugins, "lua")) {
		check_lua_route(checkup, member_text(conditions, "snapshot"));
		check_order(checkup, plugins, "lua");
	} else {
		checkup_add(checkup, false, "plugin-not-loaded", NULL,
			    json_string("slurmctld does not load partcap, so no job is judged yet"),
			    json_of_format(FIX_SETS "JobSubmitPlugins=%s%spartcap", plugins,
					   *plugins ? "," : ""));
	}
}

static bool has_rule_in(const struct partition_policy *rules, partcap_mode mode)
{
	for (enum rule rule = 0; rule < RULES; rule++)
		if (rules->has[rule] && rules->rule_modes[rule] == mode)
			return true;
	return rules->mode == mode;
}

/* Mode off is a choice, and no trial, so it gets no advice. */
void checkup_modes(struct checkup *checkup)
{
	const partcap_policy *policy = checkup->usage->site->policy;

	for (partcap_mode mode = PARTCAP_MODE_DRY_RUN; mode < PARTCAP_MODE_ENFORCE; mode++) {
		char names[400];
		struct text text = text_open(names, sizeof(names));
		size_t whole = policy_gpu_nodes_mode(policy) == mode;

		if (whole)
			text_add(&text, "gpu_nodes");
		for (const struct partition_policy *rules = policy->partitions;
		     rules < policy->partitions + policy->count; rules++) {
			whole += rules->mode == mode;
			if (has_rule_in(rules, mode))
				text_join(&text, ", ", "%spartition %s",
					  rules->mode == mode ? "" : "a rule of ", rules->name);
		}
		if (text.length)
			checkup_add(
				checkup, false, "not-enforced", NULL,
				json_of_format("mode %s changes, refuses and holds back no job, "
					       "and applies to %s",
					       partcap_mode_name(mode),
					       whole == policy->count + (policy->gpu_nodes != NULL)
						       ? "the whole policy"
						       : names),
				json_string("when the trial is over, set \"mode\": \"enforce\""));
	}
}
