/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sorts the findings by the promise that they bear on, and answers each promise. */
#include "base/arith.h"
#include "doctor/codes.h"
#include "doctor/doctor.h"
#include "schedule/order.h"
#include "usage/scheduler.h"
#include "usage/sides.h"

static const char *const promise_keys[] = {"share", "jobs", "busy"};

static enum promise promise_of(const json_t *finding)
{
	for (size_t i = 0; i < COUNT_OF(code_promises); i++)
		if (!strcmp(code_promises[i].code, member_text(finding, "code")))
			return code_promises[i].promise;
	/* tests/cli/test_doctor.py lets no code get here. */
	return SHARE_HOLDS;
}

/* The codes of a promise's findings, each once. */
struct codes {
	char breaking[400], advice[400];
};

static void add_code(char *list, size_t size, const char *code)
{
	struct text text = {.buffer = list, .size = size, .length = strlen(list)};

	/* The interval says how soon a job starts, and not whether. */
	if (!strstr(list, code) && strcmp(code, "backfill-interval") != 0)
		text_join(&text, ", ", "%s", code);
}

static json_t *answer(const char *word, json_t *message)
{
	return json_pack("{s:s, s:o}", "answer", word, "message", message);
}

/* A bit for each mode that a share is in. */
static unsigned share_modes(const partcap_policy *policy)
{
	unsigned modes = policy->gpu_nodes ? 1U << policy_gpu_nodes_mode(policy) : 0;

	for (size_t i = 0; i < policy->count; i++)
		if (policy->partitions[i].has[RULE_SHARE])
			modes |= 1U << policy->partitions[i].rule_modes[RULE_SHARE];
	return modes;
}

static bool keeps_no_share(const struct checkup *checkup)
{
	return !(share_modes(checkup->usage->site->policy) & ~(1U << PARTCAP_MODE_OFF));
}

static json_t *answer_share(const struct checkup *checkup, const struct codes *codes)
{
	const partcap_site *site = checkup->usage->site;
	unsigned modes = share_modes(site->policy);
	bool is_unseen = !checkup->conditions || checkup_has(checkup, "lua-route-unverified", NULL);
	char ends[200];
	struct text text = text_open(ends, sizeof(ends));

	if (usage_lends(checkup->usage))
		text_add(&text, " CPU jobs go past it only by a loan, or one at a time if they fit "
				"no share.");
	if (checkup_has(checkup, "exemption", NULL))
		text_add(&text, " Exempt jobs can still exceed a share.");
	if (*codes->breaking)
		return answer("fails", json_of_format("No, because of %s.", codes->breaking));
	if (keeps_no_share(checkup))
		return answer("off", json_string(modes ? "No share is kept: the mode is off."
						       : "The policy gives no share."));
	if (checkup_has(checkup, "wrapper-unverified", NULL))
		return answer("unknown", json_string("partcap cannot tell: it holds only if "
						     "slurmctld has the wrapper."));
	if (checkup_has(checkup, "plugin-not-loaded", NULL))
		return answer("not-yet",
			      json_of_format("Not yet. It will once slurmctld loads partcap%s.%s",
					     modes == 1U << PARTCAP_MODE_ENFORCE
						     ? ""
						     : " and the mode is enforce",
					     ends));
	if (modes & (1U << PARTCAP_MODE_DRY_RUN | 1U << PARTCAP_MODE_WARN))
		return answer("not-yet",
			      json_of_format("Not yet. It will once the mode is enforce.%s", ends));
	/* The wrapper checks a job at its start, whatever changed it after its submission. */
	if (site->enforces && checkup_has(checkup, "plugin-not-last", NULL))
		return answer("at-risk", json_string("Only if no later plugin changes a job. See "
						     "the advice on plugin-not-last."));
	return answer("holds",
		      json_of_format("Yes%s.%s", is_unseen ? ", where slurmctld calls partcap" : "",
				     ends));
}

static bool is_all_off(const partcap_policy *policy)
{
	for (size_t i = 0; i < policy->count; i++)
		if (policy->partitions[i].mode != PARTCAP_MODE_OFF)
			return false;
	return policy_gpu_nodes_mode(policy) == PARTCAP_MODE_OFF;
}

static json_t *answer_jobs(const struct checkup *checkup, const struct codes *codes)
{
	static const char *const effects[] = {
		[TOTALS_RATIO] =
			"a job that asks for a larger fraction of the share's memory or GPUs than "
			"of its CPUs gets more CPUs, and a few jobs that fit are refused",
		[TOTALS_GRES] = "each job gets tokens, and some get a fixed number of nodes",
		[TOTALS_HRES] = "each job gets licenses, and some get a fixed number of nodes",
		[TOTALS_EXACT] = "a job that fits runs as it was written"};
	const partcap_site *site = checkup->usage->site;
	bool is_used[COUNT_OF(effects)] = {0};
	char message[1200];
	struct text text = text_open(message, sizeof(message));

	if (*codes->breaking)
		return answer("fails",
			      json_of_format("Some jobs that should run do not, because of %s.",
					     codes->breaking));
	if (is_all_off(site->policy))
		return answer("off", json_string("Nothing: partcap changes and refuses no job."));
	if (checkup_has(checkup, "wrapper-missing", NULL))
		return answer("fails", json_string("Without the wrapper, the jobs of the shares "
						   "that need it cannot be judged."));
	for (size_t i = 0; i < checkup->usage->partition_count; i++)
		is_used[checkup->usage->partitions[i].partition->totals] |=
			usage_is_split(&checkup->usage->partitions[i]);
	for (size_t i = 0; i < site->partition_count; i++)
		is_used[TOTALS_RATIO] |= site->partitions[i].sums;
	if (policy_gpu_nodes_mode(site->policy) != PARTCAP_MODE_OFF)
		text_add(&text, "gpu_nodes rewrites no job%s.",
			 usage_lends(checkup->usage) ? ", and refuses none" : "");
	if (!usage_lends(checkup->usage) || site->policy->count)
		text_join(&text, " ", "A job that can never fit%s is refused, with the reason.",
			  usage_lends(checkup->usage) ? " its partition's rules" : "");
	for (size_t totals = 0; totals < COUNT_OF(effects); totals++)
		if (is_used[totals])
			text_add(&text, " With %s totals, %s.", totals_names[totals],
				 effects[totals]);
	if (*codes->advice)
		text_add(&text, " But see the advice on %s.", codes->advice);
	return answer(*codes->advice ? "at-risk" : "holds", document_text(message));
}

static json_t *say_turns(const struct cluster_usage *usage)
{
	const partcap_cluster *cluster = usage->site->cluster;
	uint64_t interval = scheduler_option(cluster->settings.scheduler_parameters, "bf_interval",
					     BF_INTERVAL);
	uint64_t turns = count_turns(usage);

	if (!turns)
		return json_string("Yes, while the share holds.");
	return json_of_format("Yes, while the share holds. Backfill plans the %" PRIu64
			      " sides in turn, each every %" PRIu64 " s (bf_interval=%" PRIu64
			      ").%s",
			      turns, times(turns, interval), interval,
			      main_scheduler_goes_on(cluster)
				      ? ""
				      : " A job that is queued behind a waiting job of another "
					"side starts in its side's turn, not at once.");
}

static json_t *answer_busy(const struct checkup *checkup, const struct codes *codes,
			   const struct codes *of_share)
{
	const struct cluster_usage *usage = checkup->usage;

	if (*codes->breaking)
		return answer("fails", json_of_format("No, because of %s.", codes->breaking));
	if (keeps_no_share(checkup))
		return answer("off", json_string("No node is split, so Slurm schedules as it would "
						 "without partcap."));
	if (*of_share->breaking)
		return answer(
			"at-risk",
			json_string("That cannot be promised, since the share does not hold."));
	if (*codes->advice)
		return answer("at-risk",
			      json_of_format("Not always. See the advice on %s.", codes->advice));
	if (!scheduler_is_known(usage->site->cluster))
		return answer("unknown", json_string("partcap cannot tell: this snapshot lacks the "
						     "scheduler's settings. Take a new one."));
	if (plans_whole_nodes(usage))
		return answer(
			"at-risk",
			json_string(
				"Mostly. Backfill still reserves whole nodes for each partition's "
				"first waiting job; only the wrapper's turns avoid that."));
	return answer("holds", say_turns(usage));
}

json_t *promises_answer(const struct checkup *checkup)
{
	struct codes codes[PROMISES] = {0};
	json_t *finding;
	size_t index;

	json_array_foreach(checkup->findings, index, finding) {
		struct codes *own = &codes[promise_of(finding)];

		json_object_set_new(finding, "promise", json_string(promise_keys[own - codes]));
		add_code(member_is_true(finding, "breaks") ? own->breaking : own->advice,
			 sizeof(own->advice), member_text(finding, "code"));
	}
	return json_pack("{s:o, s:o, s:o}", promise_keys[SHARE_HOLDS],
			 answer_share(checkup, &codes[SHARE_HOLDS]), promise_keys[JOBS_RUN],
			 answer_jobs(checkup, &codes[JOBS_RUN]), promise_keys[BOTH_BUSY],
			 answer_busy(checkup, &codes[BOTH_BUSY], &codes[SHARE_HOLDS]));
}
