/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The decision log: one JSON object a line. docs/messages.md describes it. */
#ifndef PARTCAP_DECISION_LOG_H
#define PARTCAP_DECISION_LOG_H

#include <jansson.h>

#include "runtime/holder.h"

#define DECISION_LOG_VERSION 1
#define EXCESS_CODE "share-exceeded"

json_t *footprint_json(const partcap_footprint *footprint);
json_t *edits_json(const partcap_verdict *verdict);

bool decision_log_append(const char *file, const partcap_verdict *verdict,
			 const partcap_request *request, int64_t time, partcap_error *error);
bool decision_log_append_excess(const char *file, const struct share_excess *excess,
				const char *message, int64_t time, partcap_error *error);

#endif
