/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "runtime/watch.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "runtime/decision_log.h"
#include "runtime/lookup.h"
#include "policy/policy.h"

#define COPY_PATH "%s/partcap.last-good.json"
#define LOOK_EVERY_MS 100
#define COMPLAIN_EVERY_MS 60000
/* File times are coarse, so a second write can leave the stamp of the first. */
#define SETTLE_MS 2000

#define LOOK_UP_EVERY_MS 300000
/* Once for each new policy, so that local users are exempt from its first job on. */
#define LOOKUP_WAIT_MS 50

struct partcap_watch {
	char *file, *copy;
	partcap_log_fn *log;
	void *context;
	struct file_stamp stamp;
	char *text; /* of the policy in force */
	size_t length;
	bool looked, broken, settled;
	uint64_t looked_ms, changed_ms, complained_ms;
	partcap_error fault;
	int64_t log_failed_at;
	struct lookup *lookup; /* under way */
	bool has_names, from_lua;
	uint32_t release;
	uint64_t digest, lookup_due_ms;
};

PRINTF_LIKE(3)
static void say(const partcap_watch *watch, partcap_level level, const char *format, ...)
{
	char line[1536];
	struct text text = text_open(line, sizeof(line));
	va_list arguments;

	va_start(arguments, format);
	text_add_list(&text, format, arguments);
	va_end(arguments);
	watch->log(level, line, watch->context);
}

partcap_watch *partcap_watch_create(const char *file, const char *state_dir, partcap_log_fn *log,
				    void *context)
{
	partcap_watch *watch = calloc(1, sizeof(*watch));

	if (watch) {
		watch->log = log;
		watch->context = context;
		watch->file = strdup(file);
		if (state_dir && asprintf(&watch->copy, COPY_PATH, state_dir) < 0)
			watch->copy = NULL;
		if (watch->file && (watch->copy || !state_dir))
			return watch;
	}
	if (log)
		log(PARTCAP_LOG_ERROR, "the policy cannot be read: out of memory", context);
	partcap_watch_destroy(watch);
	return NULL;
}

void partcap_watch_destroy(partcap_watch *watch)
{
	if (!watch)
		return;
	lookup_release(watch->lookup);
	free(watch->file);
	free(watch->copy);
	free(watch->text);
	free(watch);
}

void partcap_watch_restrict(partcap_watch *watch, uint32_t release, bool from_lua)
{
	watch->release = release;
	watch->from_lua = from_lua;
}

static bool has_wrapper(const partcap_watch *watch, const struct partition_policy *rules,
			partcap_error *error)
{
	if (!watch->from_lua || !rules_are_exact(rules) ||
	    partcap_wrapper_find() != PARTCAP_WRAPPER_ABSENT)
		return true;
	return error_set(error,
			 "%s%s%s needs partcap's select_cons_tres.so, which slurmctld has not "
			 "loaded; Lua alone cannot keep these totals, so put its folder first in "
			 "PluginDir and restart slurmctld",
			 rules->is_gpu_nodes ? "" : "partitions.", rules->name,
			 rules->is_gpu_nodes ? "" : ".totals: \"exact\"");
}

static partcap_policy *parse(const partcap_watch *watch, const char *text, size_t length,
			     const char *file, partcap_error *error)
{
	partcap_policy *policy = partcap_policy_parse(text, length, file, error);
	partcap_error cause;
	bool suits = !policy || has_wrapper(watch, policy_gpu_nodes_rules(policy), &cause);

	for (size_t i = 0; policy && suits && i < policy->count; i++)
		suits = rules_suit(&policy->partitions[i], watch->release, watch->from_lua,
				   &cause) &&
			has_wrapper(watch, &policy->partitions[i], &cause);
	if (suits)
		return policy;
	error_set(error, "%s: %s", file, cause.text);
	partcap_policy_destroy(policy);
	return NULL;
}

static partcap_policy *peek_file(const char *file)
{
	partcap_error ignored;
	size_t length = 0;
	char *text = file_read(file, POLICY_SIZE_LIMIT, &length, &ignored);
	partcap_policy *policy = text ? partcap_policy_parse(text, length, file, &ignored) : NULL;

	free(text);
	return policy;
}

partcap_policy *watch_peek(const char *file, const char *state_dir)
{
	partcap_policy *policy = peek_file(file);
	char copy[PATH_MAX];

	if (policy || !state_dir)
		return policy;
	snprintf(copy, sizeof(copy), COPY_PATH, state_dir);
	return peek_file(copy);
}

static bool is_in_force(const partcap_watch *watch, const char *text, size_t length)
{
	return text && watch->text && length == watch->length && !memcmp(text, watch->text, length);
}

static void save_copy(const partcap_watch *watch)
{
	partcap_error error;
	size_t length = 0;
	char *saved = file_read(watch->copy, POLICY_SIZE_LIMIT, &length, NULL);
	struct stat policy;
	/* Who may not read the policy may not read its copy. */
	mode_t most = 0600 | (stat(watch->file, &policy) ? 0 : policy.st_mode);

	if (!is_in_force(watch, saved, length) &&
	    !file_replace_within(watch->copy, most, watch->text, watch->length, &error))
		say(watch, PARTCAP_LOG_ERROR, "no copy of the policy will outlive a restart: %s",
		    error.text);
	free(saved);
}

/* False if the file is bad. A good file gives no policy if its text is the one in force. */
static bool load(partcap_watch *watch, const char *file, partcap_policy **policy,
		 partcap_error *error)
{
	size_t length = 0;
	char *text = file_read(file, POLICY_SIZE_LIMIT, &length, error);
	bool same = is_in_force(watch, text, length);

	*policy = text && !same ? parse(watch, text, length, file, error) : NULL;
	if (!*policy) {
		free(text);
		return same;
	}
	free(watch->text);
	watch->text = text;
	watch->length = length;
	return true;
}

static bool complaint_is_due(const partcap_watch *watch, uint64_t now_ms)
{
	return watch->broken && now_ms - watch->complained_ms >= COMPLAIN_EVERY_MS;
}

static void complain(partcap_watch *watch, uint64_t now_ms)
{
	watch->complained_ms = now_ms;
	say(watch, PARTCAP_LOG_ERROR, "bad policy: %s; %s", watch->fault.text,
	    watch->text ? "jobs are judged by the last good policy"
			: "there never was a good policy, so all jobs pass");
}

static partcap_policy *reload(partcap_watch *watch, uint64_t now_ms)
{
	partcap_policy *policy;
	partcap_error fault;
	bool news;

	if (load(watch, watch->file, &policy, &fault)) {
		if (policy || watch->broken)
			say(watch, PARTCAP_LOG_INFO, "loaded %s", watch->file);
		watch->broken = false;
		if (policy && watch->copy)
			save_copy(watch);
		return policy;
	}
	news = !watch->broken || strcmp(fault.text, watch->fault.text) != 0 ||
	       complaint_is_due(watch, now_ms);
	watch->broken = true;
	watch->fault = fault;
	if (!watch->text && watch->copy && load(watch, watch->copy, &policy, NULL))
		say(watch, PARTCAP_LOG_INFO, "loaded %s", watch->copy);
	if (news)
		complain(watch, now_ms);
	return policy;
}

static partcap_policy *follow_file(partcap_watch *watch, uint64_t now_ms)
{
	struct file_stamp stamp;

	if (watch->looked && now_ms - watch->looked_ms < LOOK_EVERY_MS)
		return NULL;
	stamp = file_stamp_take(watch->file);
	if (!watch->looked || !file_stamp_equal(&stamp, &watch->stamp)) {
		watch->stamp = stamp;
		watch->changed_ms = now_ms;
		watch->settled = false;
	}
	watch->looked = true;
	watch->looked_ms = now_ms;
	if (watch->settled && !complaint_is_due(watch, now_ms))
		return NULL;
	watch->settled = now_ms - watch->changed_ms >= SETTLE_MS;
	return reload(watch, now_ms);
}

/* Returns the policy in force again, where its users and groups have come out differently. */
static partcap_policy *follow_names(partcap_watch *watch, uint64_t now_ms, unsigned wait_ms)
{
	partcap_policy *policy;

	if (!watch->lookup && now_ms >= watch->lookup_due_ms) {
		watch->lookup = lookup_start(watch->text, watch->length);
		watch->lookup_due_ms = now_ms + (watch->lookup ? LOOK_UP_EVERY_MS : 1000);
	}
	if (!watch->lookup || !lookup_take(watch->lookup, wait_ms, &policy))
		return NULL;
	lookup_release(watch->lookup);
	watch->lookup = NULL;
	if (!policy || policy_lookup_digest(policy) == watch->digest) {
		partcap_policy_destroy(policy);
		return NULL;
	}
	watch->digest = policy_lookup_digest(policy);
	return policy;
}

partcap_policy *partcap_watch_poll(partcap_watch *watch, uint64_t now_ms)
{
	partcap_policy *policy = follow_file(watch, now_ms), *resolved;

	if (policy) {
		lookup_release(watch->lookup);
		watch->lookup = NULL;
		watch->lookup_due_ms = 0;
		watch->has_names = policy_needs_lookup(policy);
		watch->digest = policy_lookup_digest(policy);
	}
	resolved =
		watch->has_names ? follow_names(watch, now_ms, policy ? LOOKUP_WAIT_MS : 0) : NULL;
	if (!resolved)
		return policy;
	partcap_policy_destroy(policy);
	return resolved;
}

void watch_log_failed(partcap_watch *watch, const partcap_error *error, int64_t time)
{
	if (imaxabs(time - watch->log_failed_at) < COMPLAIN_EVERY_MS / 1000)
		return;
	watch->log_failed_at = time;
	say(watch, PARTCAP_LOG_ERROR, "decisions are not being recorded: %s", error->text);
}

void partcap_watch_record(partcap_watch *watch, const partcap_policy *policy,
			  const partcap_decision *decision, const partcap_request *request,
			  int64_t time)
{
	partcap_error error;

	for (size_t i = 0; policy->decision_log && i < decision->count; i++) {
		const partcap_verdict *verdict = &decision->verdicts[i];

		if (verdict->mode != PARTCAP_MODE_OFF &&
		    !decision_log_append(policy->decision_log, verdict, request, time, &error))
			watch_log_failed(watch, &error, time);
	}
}
