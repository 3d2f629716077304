/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "runtime/decision_log.h"

#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "base/document.h"
#include "base/file.h"
#include "base/jansson_workarounds.h"

static json_t *range_json(const partcap_footprint *footprint, partcap_resource resource)
{
	return json_pack("{s:o, s:o}", "least", json_of_count(footprint->least[resource]), "most",
			 json_of_count(footprint->most[resource]));
}

json_t *footprint_json(const partcap_footprint *footprint)
{
	return json_pack("{s:o, s:o, s:o}", "cpus", range_json(footprint, PARTCAP_CPUS),
			 "memory_mb", range_json(footprint, PARTCAP_MEMORY), "gpus",
			 range_json(footprint, PARTCAP_GPUS));
}

json_t *edits_json(const partcap_verdict *verdict)
{
	json_t *edits = json_object();

	for (size_t i = 0; i < verdict->edit_count; i++) {
		const partcap_edit *edit = &verdict->edits[i];

		if (json_object_set_new(edits, partcap_field_name(edit->field),
					edit->text ? document_text(edit->text)
						   : json_of_count(edit->number))) {
			json_decref(edits);
			return NULL;
		}
	}
	return edits;
}

/* Takes over `entry`, which is NULL if memory ran out. */
static bool append(const char *file, json_t *entry, partcap_error *error)
{
	char *line = entry ? jansson_dump(entry, JSON_COMPACT) : NULL;
	size_t length;
	bool done;

	json_decref(entry);
	if (!line)
		return error_set(error, "%s: out of memory", file);
	length = strlen(line);
	line[length] = '\n';
	done = file_append(file, line, length + 1, error);
	free(line);
	return done;
}

bool decision_log_append(const char *file, const partcap_verdict *verdict,
			 const partcap_request *request, int64_t time, partcap_error *error)
{
	char options[1024];
	json_t *entry;

	partcap_report_options(request, options, sizeof(options));
	entry = json_pack(
		"{s:i, s:I, s:s, s:s, s:s, s:s, s:o, s:I, s:o*, s:o, s:o, s:o, s:o, s:o}",
		"version", DECISION_LOG_VERSION, "time", (json_int_t)time, "event",
		request->job_id ? "update" : "submit", "mode", partcap_mode_name(verdict->mode),
		"verdict", partcap_outcome_name(verdict->outcome), "code", verdict->code,
		"partition", document_text(verdict->partition), "uid", (json_int_t)request->user,
		"job", request->job_id ? json_of_count(request->job_id) : NULL, "name",
		document_text(word_safe(slice_of(request->name)).text), "request",
		document_text(options), "edits", edits_json(verdict), "footprint",
		footprint_json(&verdict->footprint), "message", document_text(verdict->message));
	return append(file, entry, error);
}

bool decision_log_append_excess(const char *file, const struct share_excess *excess,
				const char *message, int64_t time, partcap_error *error)
{
	const struct partition_policy *rules = excess->partition->rules;

	return append(file,
		      json_pack("{s:i, s:I, s:s, s:s, s:s, s:s, s:o, s:I, s:I, s:o, s:s, s:{}, "
				"s:o, s:o, s:s, s:o, s:o, s:s, s:b, s:o*}",
				"version", DECISION_LOG_VERSION, "time", (json_int_t)time, "event",
				"start", "mode", partcap_mode_name(rules->rule_modes[RULE_SHARE]),
				"verdict", "accept", "code", EXCESS_CODE, "partition",
				document_text(excess->partition->conf->name), "uid",
				(json_int_t)excess->job->user, "job",
				(json_int_t)excess->job->job_id, "name",
				document_text(word_safe(slice_of(excess->job->name)).text),
				"request", "", "edits", "message", document_text(message), "node",
				document_text(excess->node), "resource",
				resource_keys[excess->resource], "held",
				json_of_count(excess->held), "share", json_of_count(excess->share),
				"totals", totals_names[rules->totals], "exempt", excess->exempt,
				"gpu_nodes", rules->is_gpu_nodes ? json_true() : NULL),
		      error);
}
