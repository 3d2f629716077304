/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/digest.h"

#include <string.h>

#include "base/arith.h"
#include "runtime/decision_log.h"

#define MAX_FAULTS 10
#define MAX_REQUESTS 50000 /* that are told apart; later ones still count in the totals */
#define COMMONEST 20
#define ENTRY_START "{\"version\":"

static void note_request(struct digest *digest, const json_t *entry, const char *user)
{
	const char *request = member_text(entry, "request");
	json_t *key = json_of_format("%s %s %s", member_text(entry, "code"),
				     member_text(entry, "partition"), request);
	const char *text = slice_of(json_string_value(key)).start;

	if (!json_object_get(digest->requests, text) &&
	    json_object_size(digest->requests) < MAX_REQUESTS)
		json_object_set_new(
			digest->requests, text,
			json_pack("{s:i, s:s, s:s, s:s, s:s, s:o, s:s, s:s}", "jobs", 0, "verdict",
				  member_text(entry, "verdict"), "code", member_text(entry, "code"),
				  "partition", member_text(entry, "partition"), "request", request,
				  "user", document_text(user), "name", member_text(entry, "name"),
				  "message", member_text(entry, "message")));
	member_add(json_object_get(digest->requests, text), "jobs", 1);
	json_decref(key);
}

/* The wrapper's record of a start that took a node past a share. It is no verdict. */
static void note_start(struct digest *digest, json_t *entry)
{
	static const char *const of_worst[] = {"held", "share", "node", "job", "totals", "mode"};
	bool of_gpu_nodes = member_is_true(entry, "gpu_nodes");
	json_t *key = json_of_format("%d %s %s", of_gpu_nodes, member_text(entry, "resource"),
				     member_text(entry, "partition"));
	const char *text = slice_of(json_string_value(key)).start;
	json_t *row = json_object_get(digest->starts, text);

	if (!row) {
		json_object_set_new(digest->starts, text,
				    json_pack("{s:s, s:s, s:s}", "partition",
					      member_text(entry, "partition"), "share_of",
					      of_gpu_nodes ? "gpu_nodes" : "partition", "resource",
					      member_text(entry, "resource")));
		row = json_object_get(digest->starts, text);
	}
	member_add(row, "starts", 1);
	member_add(row, "exempt", member_is_true(entry, "exempt"));
	if (minus(member_count(entry, "held"), member_count(entry, "share")) >=
	    minus(member_count(row, "held"), member_count(row, "share")))
		for (size_t i = 0; i < COUNT_OF(of_worst); i++)
			json_object_set(row, of_worst[i], json_object_get(entry, of_worst[i]));
	json_decref(key);
}

/* Returns what is wrong with the entry, or NULL. */
static const char *count_entry(struct digest *digest, json_t *entry)
{
	struct tally_entry counted = {0};
	const char *verdict, *mode;
	json_int_t version, time, uid;
	struct word user;

	if (!entry)
		return "not a whole line of JSON";
	if (member_count(entry, "version") > DECISION_LOG_VERSION)
		return "written by a newer partcap";
	if (json_unpack(entry, "{s:I, s:I, s:I, s:s, s:s, s:s}", "version", &version, "time", &time,
			"uid", &uid, "mode", &mode, "verdict", &verdict, "code", &counted.code))
		return "not an entry of the decision log";
	while (counted.outcome < OUTCOMES &&
	       strcmp(verdict, partcap_outcome_name(counted.outcome)) != 0)
		counted.outcome++;
	if (counted.outcome == OUTCOMES || time <= 0 || time > UINT32_MAX)
		return "its verdict or its time is impossible";
	counted.time = (uint64_t)time;
	if (counted.time < digest->since || counted.time >= or_else(digest->until, UINT64_MAX)) {
		digest->outside++;
		return NULL;
	}
	digest->first = min_of(or_else(digest->first, counted.time), counted.time);
	digest->last = max_of(digest->last, counted.time);
	if (!strcmp(member_text(entry, "event"), "start")) {
		note_start(digest, entry);
		return NULL;
	}
	user = digest->user_name((uint32_t)uid);
	counted.user = user.text;
	counted.account = member_text(entry, "account");
	counted.partition = member_text(entry, "partition");
	tally_add(&digest->tally, &counted);
	member_add(digest->modes, mode, 1);
	digest->updates += !strcmp(member_text(entry, "event"), "update");
	if (counted.outcome != PARTCAP_ACCEPT)
		note_request(digest, entry, user.text);
	return NULL;
}

void digest_add(struct digest *digest, const char *line, const char *source, uint64_t number)
{
	if (!digest->faults) {
		digest->faults = json_array();
		digest->modes = json_object();
		digest->requests = json_object();
		digest->starts = json_object();
	}
	/* A full disk tears a line, and the next entry then follows on the same one. */
	for (line += strspn(line, " \t"); *line;) {
		const char *next = strstr(line + 1, ENTRY_START);
		size_t length = next ? (size_t)(next - line) : strlen(line);
		json_t *entry = json_loadb(line, length, 0, NULL);
		const char *fault = count_entry(digest, entry);

		if (fault && digest->damaged++ < MAX_FAULTS)
			json_array_append_new(
				digest->faults,
				json_of_format("%s: line %" PRIu64 ": %s", source, number, fault));
		json_decref(entry);
		line += length;
	}
}

/* The rows of `object`, largest `key` first. */
static json_t *rows_by(json_t *object, const char *key)
{
	json_t *rows = json_array(), *row;
	const char *name;

	json_object_foreach(object, name, row)
		json_array_append(rows, row);
	sort_by_member(rows, key);
	return rows;
}

json_t *digest_json(const struct digest *digest)
{
	json_t *result = tally_json(&digest->tally, false),
	       *commonest = rows_by(digest->requests, "jobs"), *more;

	json_object_set_new(result, "starts_past_share", rows_by(digest->starts, "starts"));
	while (json_array_size(commonest) > COMMONEST)
		json_array_remove(commonest, json_array_size(commonest) - 1);
	more = json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "first",
			 json_of_count(digest->first), "last", json_of_count(digest->last), "modes",
			 digest->modes ? json_incref(digest->modes) : json_object(), "updates",
			 json_of_count(digest->updates), "commonest", commonest, "outside_period",
			 json_of_count(digest->outside), "damaged", json_of_count(digest->damaged),
			 "faults", digest->faults ? json_incref(digest->faults) : json_array());
	if (json_object_update(result, more)) {
		json_decref(result);
		result = NULL;
	}
	json_decref(more);
	return result;
}

void digest_clear(struct digest *digest)
{
	tally_clear(&digest->tally);
	json_decref(digest->modes);
	json_decref(digest->requests);
	json_decref(digest->starts);
	json_decref(digest->faults);
}
