/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A replay's result, with what it had to assume or leave out. */
#include "replay/conclusion.h"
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

	text_add(&text, "not judged, and taken to wait only for the nodes that they got, since the "
			"cluster has no such partition:");
	json_object_foreach(unknown, name, count) {
		text_add(&text, " %s", word_safe(slice_of(name)).text);
		jobs += member_count(unknown, name);
	}
	add_caveat(caveats, "partition-unknown", jobs, what);
}

static void add_node_caveats(json_t *caveats, const struct history *history)
{
	uint64_t spread = 0, lost = 0;

	for (const struct history_job *job = history->jobs;
	     job < history->jobs + history->job_count; job++) {
		spread += job->known_nodes && job->nodes > 1;
		lost += job->start && job->start != job->end && job->known_nodes < job->nodes;
	}
	add_caveat(caveats, "spread-evenly", spread,
		   "on several nodes, and assumed to hold the same amounts of each.");
	add_caveat(caveats, "node-unknown", lost,
		   "ran on nodes that the cluster no longer has, which are left out.");
}

static void add_wait_caveats(json_t *caveats, const struct past *past)
{
	const bool *lacks = past->reader.lacks;

	add_caveat(
		caveats, "waited-for-limit", past->limited_gpu_jobs,
		"waited for a limit, a hold or a dependency for a time that sacct does not show, "
		"so no part of the wait counts.");
	add_caveat(caveats, "wait-from-submit", lacks[F_ELIGIBLE] ? past->gpu_jobs : 0,
		   "taken to wait from their submission. Export the columns Eligible and Reason to "
		   "leave out holds, dependencies and limits.");
}

static json_t *caveats_json(const struct replay *replay)
{
	const struct past *past = &replay->past;
	const struct sacct_reader *reader = &past->reader;
	const partcap_cluster *cluster = past->site->cluster;
	uint64_t jobs = reader->counts[LINE_JOB];
	json_t *caveats = json_array();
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
	if (past_knows_runs(past))
		add_node_caveats(caveats, &past->history);
	if (past_knows_waits(past))
		add_wait_caveats(caveats, past);
	add_caveat(caveats, "memory-rounded", replay->rounded,
		   "sacct rounded the memory, and the least that it can have been is used. "
		   "--noconvert prints it exactly.");
	add_caveat(caveats, "unfinished", replay->unfinished,
		   "still running, and counted up to the time of the export.");
	add_unknown(caveats, replay->unknown);
	add_caveat(caveats, "held-as-asked", reader->lacks[F_ALLOC_TRES] ? jobs : 0,
		   "no column AllocTRES, so they are taken to have held what they asked for.");
	add_caveat(caveats, "no-gpus", has_gpus && !past->gpu_jobs ? jobs : 0,
		   "none shows a GPU. If some had GPUs, AccountingStorageTRES lacks gres/gpu or "
		   "the file lacks AllocTRES, and GPU jobs are judged as CPU jobs.");
	add_caveat(caveats, "columns-missing", past_knows_runs(past) ? 0 : jobs,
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

static bool add_timeline(json_t *result, const struct replay *replay, size_t index)
{
	struct timeline timeline = {replay->sites[index], &replay->past.history,
				    replay->results[index].judged, NULL, 0};
	bool ok;

	if (!past_knows_runs(&replay->past))
		return !json_object_set_new(result, "exceeded", json_null());
	timeline.events = history_events(timeline.history, &timeline.event_count);
	ok = timeline.events &&
	     !json_object_set_new(result, "exceeded", timeline_exceeded(&timeline)) &&
	     !json_object_set_new(result, "cpu_jobs", timeline_cost(&timeline));
	free(timeline.events);
	return ok;
}

static json_t *policy_json(const struct replay *replay, size_t index)
{
	const struct replay_result *own = &replay->results[index];
	const bool *lacks = replay->past.reader.lacks;
	bool knows_hours = !lacks[F_ELAPSED] || !(lacks[F_START] || lacks[F_END]);
	json_t *result = tally_json(&own->tally, knows_hours), *examples = json_array(), *jobs;
	const char *code;

	json_object_foreach(own->examples, code, jobs)
		json_array_extend(examples, jobs);
	json_object_set_new(result, "examples", examples);
	json_object_set_new(result, "has_exact_totals",
			    json_boolean(policy_has_exact(replay->sites[index]->policy)));
	if (knows_hours)
		add_hours(result, replay, own);
	if (add_timeline(result, replay, index))
		return result;
	json_decref(result);
	return NULL;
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

json_t *replay_json(const struct replay *replay)
{
	const struct past *past = &replay->past;
	json_t *result = replay->policy_count ? policy_json(replay, 0) : json_object();
	bool failed = json_object_set_new(result, "loss", loss_json(past)) ||
		      json_object_set_new(result, "conclusion", conclusion_json(past, result)) ||
		      json_object_set_new(result, "lines", sacct_counts_json(&past->reader)) ||
		      json_object_set_new(result, "guesses", caveats_json(replay));

	if (!failed && replay->policy_count > 1)
		failed = json_object_set_new(result, "compared", policy_json(replay, 1)) ||
			 json_object_set_new(result, "changes", changes_json(replay));
	if (!failed)
		return result;
	json_decref(result);
	return NULL;
}
