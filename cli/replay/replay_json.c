/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A replay's result, with what it had to assume or leave out. */
#include "replay/replay.h"

static void add_caveat(json_t *caveats, const char *code, uint64_t jobs, const char *what)
{
	if (jobs)
		json_array_append_new(
			caveats,
			json_pack("{s:s, s:o, s:o}", "code", code, "jobs", json_of_count(jobs),
				  "message",
				  json_of_format("%s: %s", word_count(jobs, "job").text, what)));
}

static void add_unknown(json_t *caveats, json_t *unknown)
{
	char what[400];
	struct text text = text_open(what, sizeof(what));
	uint64_t jobs = 0;
	const char *name;
	json_t *count;

	text_add(&text, "not judged, since the cluster has no such partition:");
	json_object_foreach(unknown, name, count) {
		text_add(&text, " %s", word_safe(slice_of(name)).text);
		jobs += member_count(unknown, name);
	}
	add_caveat(caveats, "partition-unknown", jobs, what);
}

static bool knows_times(const bool *lacks)
{
	return lacks[F_START] + lacks[F_END] + lacks[F_ELAPSED] < 2;
}

static json_t *caveats_json(const struct replay *replay, const struct sacct_reader *reader)
{
	const partcap_cluster *cluster = reader->site->cluster;
	uint64_t jobs = reader->counts[LINE_JOB];
	json_t *caveats = json_array();
	const bool *lacks = reader->lacks;
	bool has_gpus = false;

	for (size_t i = 0; i < cluster->shape_count; i++)
		has_gpus |= cluster->shapes[i].gpus > 0;
	add_caveat(caveats, "request-from-totals", replay->from_totals,
		   "judged as one task per node with the CPUs, memory and GPUs that sacct shows, "
		   "since sacct does not keep #SBATCH lines. The real request might be rewritten "
		   "even where this one is accepted.");
	add_caveat(caveats, "request-unknown", replay->unjudged,
		   "not judged, since the file cannot show the request or its GPUs. Export the "
		   "column ReqTRES too.");
	add_caveat(caveats, "request-from-note", replay->from_notes,
		   "rewritten by partcap at submission, and judged by the original request.");
	add_caveat(caveats, "request-as-rewritten", replay->without_note,
		   "rewritten by partcap at submission, and judged in that form, since "
		   "AdminComment does not have the original request.");
	add_caveat(caveats, "spread-evenly", replay->timeline.spread_jobs,
		   "on several nodes, and assumed to hold the same amounts of each. The column "
		   "\"for sure\" does without this assumption.");
	add_caveat(caveats, "memory-rounded", replay->rounded,
		   "sacct rounded the memory, and the least that it can have been is used. "
		   "--noconvert prints it exactly.");
	add_caveat(caveats, "unfinished", replay->unfinished,
		   "still running, and counted up to the time of the export.");
	add_caveat(caveats, "node-unknown", replay->timeline.lost_jobs,
		   "ran on nodes that the cluster no longer has, which are left out.");
	add_unknown(caveats, replay->unknown);
	add_caveat(caveats, "held-as-asked", lacks[F_ALLOC_TRES] ? jobs : 0,
		   "no column AllocTRES, so they are taken to have held what they asked for.");
	add_caveat(caveats, "no-gpus", has_gpus && !replay->with_gpus ? jobs : 0,
		   "none shows a GPU. If some had GPUs, AccountingStorageTRES lacks gres/gpu or "
		   "the file lacks AllocTRES, and GPU jobs are judged as CPU jobs.");
	add_caveat(caveats, "columns-missing", lacks[F_NODES] || !knows_times(lacks) ? jobs : 0,
		   "without NodeList, Start and End, hours and exceeded shares are not known. "
		   "Run: " SACCT_COMMAND);
	add_caveat(caveats, "other-cluster", reader->counts[LINE_OTHER_CLUSTER],
		   "of other clusters, and left out.");
	return caveats;
}

static void add_hours(json_t *result, const struct replay *replay, const struct replay_result *own)
{
	json_object_set_new(result, "cpu_hours", json_of_hours(replay->cpu_seconds));
	json_object_set_new(result, "cpu_hours_rejected", json_of_hours(own->rejected_cpu_seconds));
	json_object_set_new(result, "cpu_hours_lent", json_of_hours(own->lent_cpu_seconds));
	json_object_set_new(result, "cpu_hours_from_past_rewrites",
			    json_of_hours(replay->rewritten_cpu_seconds));
	if (own->as_ratio.site)
		json_object_set_new(
			result, "cpu_hours_saved_over_ratio",
			json_of_hours(own->ratio_cpu_seconds - own->tally.total.added_cpu_seconds));
}

static json_t *policy_json(struct replay *replay, size_t index, const bool *lacks)
{
	const struct replay_result *own = &replay->results[index];
	bool knows_hours = !lacks[F_ELAPSED] || knows_times(lacks);
	json_t *result = tally_json(&own->tally, knows_hours), *examples = json_array(), *jobs;
	json_t *review = lacks[F_NODES] || !knows_times(lacks)
				 ? json_pack("{s:n, s:n, s:n}", "exceeded", "stranded_gpu_hours",
					     "stranded_by_day")
				 : timeline_review(&replay->timeline, replay->usages[index]);
	const char *code;

	json_object_foreach(own->examples, code, jobs)
		json_array_extend(examples, jobs);
	json_object_set_new(result, "examples", examples);
	json_object_set_new(result, "has_exact_totals",
			    json_boolean(policy_has_exact(replay->usages[index]->site->policy)));
	if (knows_hours)
		add_hours(result, replay, own);
	if (json_object_update(result, review)) {
		json_decref(result);
		result = NULL;
	}
	json_decref(review);
	return result;
}

static json_t *changes_json(const struct replay *replay)
{
	json_t *changes = json_array();

	for (partcap_outcome from = 0; from < OUTCOMES; from++)
		for (partcap_outcome to = 0; to < OUTCOMES; to++)
			if (from != to && replay->changes[from][to])
				json_array_append_new(
					changes,
					json_pack("{s:s, s:s, s:o}", "from",
						  partcap_outcome_name(from), "to",
						  partcap_outcome_name(to), "jobs",
						  json_of_count(replay->changes[from][to])));
	return changes;
}

json_t *replay_json(struct replay *replay, const struct sacct_reader *reader)
{
	json_t *result = replay->failed ? NULL : policy_json(replay, 0, reader->lacks);
	bool failed = json_object_set_new(result, "lines", sacct_counts_json(reader)) ||
		      json_object_set_new(result, "guesses", caveats_json(replay, reader));

	if (!failed && replay->policy_count > 1)
		failed = json_object_set_new(result, "compared",
					     policy_json(replay, 1, reader->lacks)) ||
			 json_object_set_new(result, "changes", changes_json(replay));
	if (!failed)
		return result;
	json_decref(result);
	return NULL;
}
