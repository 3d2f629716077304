/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Who may go past the rules. */
#ifndef PARTCAP_EXEMPTION_H
#define PARTCAP_EXEMPTION_H

#include "base/document.h"

enum exemption_kind {
	EXEMPT_USER,
	EXEMPT_GROUP,
	EXEMPT_ACCOUNT,
	EXEMPT_QOS,
	EXEMPT_RESERVATION,
	EXEMPTION_KINDS,
};

/* Sorted. */
struct ids {
	uint32_t *values;
	size_t count;
};

struct exemption {
	enum exemption_kind kind;
	json_t *names, *partitions; /* lists of strings; the second is NULL for all partitions */
	const char **sorted_names, **sorted_partitions;
	const char *reason;
	int64_t expires; /* 0 for never */
	struct word path;
	struct ids users, groups;
	const char *unknown; /* a name that the last lookup did not find */
};

extern const char *const exemption_keys[];

/* `exemptions` has room for the whole list, zeroed. */
bool exemptions_read(const struct json_cursor *list, struct exemption *exemptions);
void exemption_clear(struct exemption *exemption);

/* Whether it names users or groups, and not only their numbers. */
bool exemption_needs_lookup(const struct exemption *exemption);
/* Fills in the ids. With `look_up` it asks the system's user database, which can take long. */
bool exemption_resolve(struct exemption *exemption, bool look_up);

/* False where Slurm does not check that the owner may use an account or QOS. */
bool exemption_is_checked(enum exemption_kind kind, const partcap_settings *settings);
const struct exemption *exemption_find(const partcap_policy *policy,
				       const partcap_settings *settings,
				       const partcap_request *request, const char *partition);

#endif
