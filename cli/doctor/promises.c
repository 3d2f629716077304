/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sorts the findings by the promise that they bear on, and answers each promise. */
#include "base/arith.h"
#include "doctor/codes.h"
#include "doctor/doctor.h"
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

	if (!strstr(list, code))
		text_join(&text, ", ", "%s", code);
}

static json_t *answer(const char *word, json_t *message)
{
	return json_pack("{s:s, s:o}", "answer", word, "message", message);
}

static json_t *answer_share(const struct checkup *checkup, const struct codes *codes)
{
	const char *exempt = checkup_has(checkup, "exemption", NULL)
				     ? " Exempt jobs can still exceed a share."
				     : "";
	if (*codes->breaking)
		return answer("fails", json_of_format("No, because of %s.", codes->breaking));
	if (checkup_has(checkup, "wrapper-unverified", NULL))
		return answer("unknown", json_string("partcap cannot tell: exact totals hold only "
						     "if slurmctld has the wrapper."));
	if (checkup_has(checkup, "not-enforced", NULL) ||
	    checkup_has(checkup, "plugin-not-loaded", NULL))
		return answer("not-yet", json_of_format("Not yet. It will once slurmctld loads "
							"partcap and each mode is enforce.%s",
							exempt));
	return answer(
		"holds",
		json_of_format("Yes%s.%s",
			       !checkup->conditions ||
					       checkup_has(checkup, "lua-route-unverified", NULL)
				       ? ", where slurmctld calls partcap"
				       : "",
			       exempt));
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
	if (checkup_has(checkup, "wrapper-missing", NULL))
		return answer(
			"fails",
			json_string(
				"Without the wrapper, jobs under exact totals cannot be judged."));
	for (size_t i = 0; i < checkup->usage->partition_count; i++)
		is_used[checkup->usage->partitions[i].partition->totals] |=
			usage_is_split(&checkup->usage->partitions[i]);
	for (size_t i = 0; i < site->partition_count; i++)
		is_used[TOTALS_RATIO] |= site->partitions[i].sums;
	text_add(&text, "A job that can never fit is refused, with the reason.");
	for (size_t totals = 0; totals < COUNT_OF(effects); totals++)
		if (is_used[totals])
			text_add(&text, " With %s totals, %s.", totals_names[totals],
				 effects[totals]);
	if (*codes->advice)
		text_add(&text, " But see the advice on %s.", codes->advice);
	return answer(*codes->advice ? "at-risk" : "holds", document_text(message));
}

static json_t *answer_busy(const struct checkup *checkup, const struct codes *codes,
			   const struct codes *of_share)
{
	const struct cluster_usage *usage = checkup->usage;

	if (*codes->breaking)
		return answer("fails", json_of_format("No, because of %s.", codes->breaking));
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
	for (const struct partition_usage *held = usage->partitions;
	     held < usage->partitions + usage->partition_count; held++)
		if (usage_is_cpu_side(held) && held->group->shape->gpus &&
		    !partition_plans_by_share(usage->site, held->partition))
			return answer("at-risk",
				      json_string("Mostly. Backfill still reserves whole nodes for "
						  "each partition's first waiting job; only exact "
						  "totals avoid that."));
	return answer(
		"holds",
		json_string(
			"Yes, while the share holds. But a job that is queued behind a waiting job "
			"of the other side starts at the next backfill cycle, not at once. And "
			"backfill still reserves whole nodes for a job that is heterogeneous, "
			"exempt or exclusive, or has --mem=0, licenses or a reservation."));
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
