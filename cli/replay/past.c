/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "replay/past.h"

#include <stdlib.h>
#include <time.h>

#include "base/arith.h"
#include "live/activity.h"
#include "replay/lines.h"
#include "usage/scheduler.h"

/* The cluster's own copy of the name, which outlives the row. Empty if no node has that type. */
static struct slice known_type(const partcap_cluster *cluster, struct slice type)
{
	for (size_t i = 0; type.length && i < cluster->shape_count; i++)
		for (size_t k = 0; k < cluster->shapes[i].kind_count; k++)
			if (slice_equal(cluster->shapes[i].kinds[k].type, type))
				return cluster->shapes[i].kinds[k].type;
	return slice_of(NULL);
}

static void set_gpus_asked(struct history_job *added, const struct tres_list *list)
{
	added->gpus_asked = or_else(list->amount[PARTCAP_GPUS], or_else(list->shards, list->mps));
	if (!list->amount[PARTCAP_GPUS] && added->gpus_asked)
		added->unit = list->shards ? GPU_SHARD : GPU_MPS;
}

/* Where AccountingStorageTRES lacks the type, the command line may still have it. */
static struct slice type_asked(const struct past_entry *entry)
{
	struct gpu_request gpus;
	struct slice bad;

	if (entry->job->asked.gpu_type.length || !entry->inferred || entry->basis > FROM_NOTE ||
	    !tres_parse_request(&entry->inferred->job.request, &gpus, &bad) || gpus.count != 1)
		return entry->job->asked.gpu_type;
	return gpus.asks[0].type;
}

/* Under preempt/partition_prio. Only the lowest tier is taken to give way to the others. */
static void set_preemption(struct history_job *added, const partcap_site *site,
			   const struct partition *partition)
{
	for (size_t i = 0; i < site->partition_count; i++) {
		const struct partition *other = &site->partitions[i];

		if (!other->largest_gpus)
			continue;
		added->preempts |= partition_preempts(partition, other);
		added->is_preemptible |= partition_preempts(other, partition);
	}
	added->is_preemptible &= !added->preempts;
}

static void add_job(const struct past_job *job, void *context)
{
	struct past *past = context;
	const partcap_cluster *cluster = past->site->cluster;
	const struct tres_list *list = job->held.amount[PARTCAP_CPUS] ? &job->held : &job->asked;
	struct history_job added = {.start = clamp_u32(job->start),
				    .end = clamp_u32(job->end),
				    .seconds = clamp_u32(job->seconds),
				    .partition = HISTORY_NO_PARTITION,
				    .nodes = clamp_u32(list->nodes),
				    .type_held = known_type(cluster, job->held.gpu_type)};
	struct past_entry entry = {.job = job, .basis = NO_BASIS};
	const char *names = job->partition;
	struct past_request inferred;
	struct slice name;

	while (!entry.partition && slice_next(&names, &name))
		entry.partition = site_find(past->site, name);
	if (entry.partition) {
		entry.inferred = &inferred;
		entry.basis = past_request_infer(job, entry.partition, &inferred);
		added.partition = (uint32_t)(entry.partition - past->site->partitions);
		set_preemption(&added, past->site, entry.partition);
	}
	memcpy(added.total, list->amount, sizeof(added.total));
	set_gpus_asked(&added, past_gpus_asked(job, cluster));
	added.type_asked = known_type(cluster, type_asked(&entry));
	past->gpu_jobs += added.gpus_asked > 0;
	past->history.latest = (uint32_t)max_of(past->history.latest, clamp_u32(job->submit));
	if (added.gpus_asked && past_waited_for_limit(job))
		past->limited_gpu_jobs++;
	else if (added.gpus_asked)
		past->failed |= !past_set_wait(&past->node_sets, past->site, &entry, &added);
	past->failed |= !history_add(&past->history, &added, job->nodes);
	if (past->take && !past->failed)
		past->take(&entry, past->context);
}

static bool take_line(char *line, void *context, partcap_error *error)
{
	return sacct_feed(context, line, error);
}

static bool run_sacct(const struct past_source *source, struct sacct_reader *reader,
		      partcap_error *error)
{
	const char *format = SACCT_FORMAT;
	/* No name or command holds the unit separator, and epoch seconds have no summer time. */
	const char *const argv[] = {"sacct",
				    "-aXDP",
				    "--local",
				    "--noconvert",
				    "--delimiter=\x1f",
				    "-S",
				    source->since ? source->since : "now-30days",
				    "-E",
				    source->until ? source->until : "now",
				    "-o",
				    format,
				    NULL};

	setenv("SLURM_TIME_FORMAT", "%s", 1);
	sacct_begin(reader, "sacct");
	return lines_of_program(argv, take_line, reader, error) && sacct_end(reader, error);
}

static bool ask_sacct(struct past *past, const struct past_source *source, partcap_error *error)
{
	json_t *conditions;

	if (!run_sacct(source, &past->reader, error))
		return false;
	conditions = live_read_conditions(NULL);
	past->sees_only_own_jobs = member_is_true(conditions, "jobs_hidden");
	json_decref(conditions);
	/* Jobs that still run or wait have done so until now. */
	if (!source->until)
		past->history.latest = (uint32_t)max_of(past->history.latest, (uint64_t)time(NULL));
	return true;
}

static bool read_file(const char *file, struct sacct_reader *reader, partcap_error *error)
{
	sacct_begin(reader, strcmp(file, "-") ? file : "standard input");
	return lines_of_file(file, take_line, reader, error) && sacct_end(reader, error);
}

/* An export may have no job, but not rows that are all of no use. */
static bool has_usable_rows(const struct sacct_reader *reader, partcap_error *error)
{
	if (reader->counts[LINE_JOB])
		return true;
	if (reader->faults)
		return error_set(error, "no row can be read: %s",
				 json_string_value(json_array_get(reader->faults, 0)));
	if (reader->counts[LINE_STEP])
		return error_set(error,
				 "there are only rows for job steps, which do not show what their "
				 "jobs hold; run: %s",
				 SACCT_COMMAND);
	return !reader->counts[LINE_OTHER_CLUSTER] ||
	       error_set(error, "all jobs are of other clusters than %s",
			 word_safe(slice_of(reader->site->cluster->settings.name)).text);
}

bool past_read(struct past *past, const partcap_cluster *cluster, const struct past_source *source,
	       partcap_error *error)
{
	static const partcap_policy no_rules;

	if (source->file_count && (source->since || source->until))
		return error_set(
			error,
			"--since and --until are passed to sacct, so they do not go with a file");
	past->site = partcap_site_create(&no_rules, cluster, error);
	past->history.cluster = cluster;
	past->reader = (struct sacct_reader){.site = past->site, .take = add_job, .context = past};
	if (!past->site || (!source->file_count && !ask_sacct(past, source, error)))
		return false;
	for (int i = 0; i < source->file_count; i++)
		if (!read_file(source->files[i], &past->reader, error))
			return false;
	sacct_finish(&past->reader);
	return past->failed ? error_set(error, "out of memory")
			    : has_usable_rows(&past->reader, error);
}

void past_clear(struct past *past)
{
	node_sets_clear(&past->node_sets);
	sacct_clear(&past->reader);
	history_clear(&past->history);
	partcap_site_destroy(past->site);
	*past = (struct past){0};
}

bool past_knows_runs(const struct past *past)
{
	const bool *lacks = past->reader.lacks;

	return !lacks[F_NODES] && lacks[F_START] + lacks[F_END] + lacks[F_ELAPSED] < 2;
}

bool past_knows_waits(const struct past *past)
{
	return past_knows_runs(past) &&
	       !(past->reader.lacks[F_SUBMIT] && past->reader.lacks[F_ELIGIBLE]);
}
