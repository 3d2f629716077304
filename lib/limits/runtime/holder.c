/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Keeps the policy, the cluster and the site of a front end up to date. */
#include "runtime/holder.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/file.h"
#include "base/hash.h"
#include "runtime/decision_log.h"
#include "runtime/watch.h"

#define LOOK_EVERY_MS 100
#define RETRY_EVERY_MS 1000
#define NO_MEMORY "the policy cannot be read: out of memory"

struct partcap_holder {
	partcap_source source; /* owns its strings */
	partcap_watch *watch;
	char *watched_dir; /* the state folder that `watch` was made with */
	partcap_policy *policy;
	partcap_cluster *cluster;
	partcap_site *site;
	partcap_error fault;
	uint64_t generation;
	bool wants_cluster; /* it has changed since it was last read whole */
	uint64_t retry_ms, look_ms;
	struct file_stamp stamp; /* of the snapshot */
	uint64_t *checked_nodes; /* by partition: a hash of the host list that was found to agree */
};

static bool copy_string(const char **string)
{
	const char *given = *string;

	*string = given ? strdup(given) : NULL;
	return *string || !given;
}

partcap_holder *partcap_holder_create(const partcap_source *source)
{
	partcap_holder *holder = calloc(1, sizeof(*holder));
	bool copied = false;

	if (holder) {
		holder->source = *source;
		copied = copy_string(&holder->source.policy_file);
		copied &= copy_string(&holder->source.state_dir);
		copied &= copy_string(&holder->source.snapshot_file);
		holder->wants_cluster = source->snapshot_file != NULL;
	}
	if (copied)
		return holder;
	source->log(PARTCAP_LOG_ERROR, NO_MEMORY, source->context);
	partcap_holder_destroy(holder);
	return NULL;
}

static void drop_site(partcap_holder *holder)
{
	partcap_site_destroy(holder->site);
	free(holder->checked_nodes);
	holder->site = NULL;
	holder->checked_nodes = NULL;
	holder->retry_ms = 0;
	holder->generation++;
}

void partcap_holder_destroy(partcap_holder *holder)
{
	if (!holder)
		return;
	drop_site(holder);
	partcap_cluster_destroy(holder->cluster);
	partcap_policy_destroy(holder->policy);
	partcap_watch_destroy(holder->watch);
	free(holder->watched_dir);
	free((void *)holder->source.policy_file);
	free((void *)holder->source.state_dir);
	free((void *)holder->source.snapshot_file);
	free(holder);
}

static bool snapshot_changed(partcap_holder *holder, uint64_t now_ms)
{
	struct file_stamp old = holder->stamp;

	if (now_ms < holder->look_ms)
		return false;
	holder->look_ms = now_ms + LOOK_EVERY_MS;
	holder->stamp = file_stamp_take(holder->source.snapshot_file);
	return !file_stamp_equal(&old, &holder->stamp);
}

static void follow_cluster(partcap_holder *holder, uint64_t now_ms)
{
	const partcap_source *source = &holder->source;

	if (source->snapshot_file ? snapshot_changed(holder, now_ms)
				  : source->cluster_changed(source->context)) {
		drop_site(holder);
		partcap_cluster_destroy(holder->cluster);
		holder->cluster = NULL;
		holder->wants_cluster = true;
	}
	if (!holder->wants_cluster || now_ms < holder->retry_ms)
		return;
	holder->cluster = source->snapshot_file
				  ? partcap_cluster_load(source->snapshot_file, &holder->fault)
				  : source->cluster_read(&holder->fault, source->context);
	holder->wants_cluster = !holder->cluster;
	if (!holder->cluster)
		holder->retry_ms = now_ms + RETRY_EVERY_MS;
}

/* Under Lua only the snapshot says where the copy of the last good policy belongs. */
static void open_watch(partcap_holder *holder)
{
	const partcap_source *source = &holder->source;
	struct slice dir = slice_of(source->state_dir ? source->state_dir
				    : holder->cluster ? holder->cluster->settings.state_dir
						      : holder->watched_dir);
	char *copy;

	if (holder->watch && slice_is(dir, holder->watched_dir))
		return;
	copy = strdup(dir.start);
	if (!copy) {
		source->log(PARTCAP_LOG_ERROR, NO_MEMORY, source->context);
		return;
	}
	free(holder->watched_dir);
	holder->watched_dir = copy;
	partcap_watch_destroy(holder->watch);
	holder->watch = partcap_watch_create(source->policy_file, *copy ? copy : NULL, source->log,
					     source->context);
}

static void follow_policy(partcap_holder *holder, uint64_t now_ms)
{
	uint32_t release = holder->cluster ? holder->cluster->settings.release : 0;
	partcap_policy *policy;

	open_watch(holder);
	if (!holder->watch)
		return;
	partcap_watch_restrict(holder->watch, clamp_u32(or_else(holder->source.release, release)),
			       holder->source.from_lua);
	policy = partcap_watch_poll(holder->watch, now_ms);
	if (!policy)
		return;
	drop_site(holder);
	partcap_policy_destroy(holder->policy);
	holder->policy = policy;
}

/* A snapshot can only say what was loaded when it was taken. */
static void follow_wrapper(partcap_holder *holder)
{
	partcap_wrapper state = partcap_wrapper_find();

	if (state == holder->cluster->settings.wrapper)
		return;
	drop_site(holder);
	holder->cluster->settings.wrapper = state;
}

static void build_site(partcap_holder *holder, uint64_t now_ms)
{
	holder->site = partcap_site_create(holder->policy, holder->cluster, &holder->fault);
	holder->checked_nodes = calloc(holder->cluster->partition_count + 1, sizeof(uint64_t));
	holder->generation++;
	if (holder->site && holder->checked_nodes) {
		partcap_site_log(holder->site, holder->source.log, holder->source.context);
		return;
	}
	drop_site(holder);
	error_set(&holder->fault, "out of memory");
	holder->retry_ms = now_ms + RETRY_EVERY_MS;
}

partcap_view partcap_holder_refresh(partcap_holder *holder)
{
	struct timespec now;
	uint64_t now_ms;

	if (!holder)
		return (partcap_view){.fault = "out of memory"};
	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	now_ms = (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
	follow_cluster(holder, now_ms);
	follow_policy(holder, now_ms);
	if (holder->policy && holder->cluster && policy_has_exact(holder->policy))
		follow_wrapper(holder);
	if (holder->policy && holder->cluster && !holder->site && now_ms >= holder->retry_ms)
		build_site(holder, now_ms);
	return (partcap_view){.policy = holder->policy,
			      .site = holder->site,
			      .fault = holder->fault.text,
			      .generation = holder->generation};
}

const char *partcap_holder_compare(partcap_holder *holder, const partcap_partition *live,
				   const char *nodes)
{
	const struct partition *partition = site_find(holder->site, slice_of(live->name));
	uint64_t *checked =
		partition ? &holder->checked_nodes[partition - holder->site->partitions] : NULL;
	uint64_t hash = hash_text(0, slice_of(nodes)) | 1;
	const char *differs = partcap_site_compare(holder->site, live,
						   checked && *checked == hash ? NULL : nodes);

	if (checked && !differs)
		*checked = hash;
	return differs;
}

void partcap_holder_record(partcap_holder *holder, const partcap_decision *decision,
			   const partcap_request *request)
{
	char line[PARTCAP_REPORT_SIZE];

	for (size_t i = 0; i < decision->count; i++) {
		partcap_report_log(&decision->verdicts[i], request, line, sizeof(line));
		if (*line)
			holder->source.log(PARTCAP_LOG_INFO, line, holder->source.context);
	}
	if (holder->watch && holder->policy)
		partcap_watch_record(holder->watch, holder->policy, decision, request, time(NULL));
}

void holder_record_excess(partcap_holder *holder, const struct share_excess *excess)
{
	const struct partition_policy *rules = excess->partition->rules;
	char message[512], line[1024];
	struct text said = text_open(message, sizeof(message)),
		    text = text_open(line, sizeof(line));
	int64_t now = time(NULL);
	partcap_error error;

	text_add(&said, "With this %sjob, ", excess->exempt ? "exempt " : "");
	if (rules->is_gpu_nodes)
		text_add(&said, "jobs without a GPU hold");
	else
		text_add(&said, "partition %s holds",
			 word_safe(slice_of(rules->share_owner->name)).text);
	text_add(&said, " %s of node %s, where %s share is %s. [" EXCESS_CODE "]",
		 word_amount(excess->resource, excess->held).text,
		 word_safe(slice_of(excess->node)).text, rules->is_gpu_nodes ? "their" : "its",
		 word_amount(excess->resource, excess->share).text);
	text_add(&text,
		 "mode=%s event=start code=" EXCESS_CODE " partition=%s uid=%" PRIu32
		 " job=%" PRIu32 " totals=%s message=",
		 partcap_mode_name(rules->rule_modes[RULE_SHARE]),
		 word_safe(slice_of(excess->partition->conf->name)).text, excess->job->user,
		 excess->job->job_id, totals_names[rules->totals]);
	text_add_quoted(&text, message);
	holder->source.log(PARTCAP_LOG_INFO, line, holder->source.context);
	if (holder->watch && holder->policy->decision_log &&
	    !decision_log_append_excess(holder->policy->decision_log, excess, message, now, &error))
		watch_log_failed(holder->watch, &error, now);
}
