/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sums up the decision log. */
#ifndef PARTCAP_DIGEST_H
#define PARTCAP_DIGEST_H

#include "replay/tally.h"

/* The caller sets the first three members and clears the rest. */
struct digest {
	uint64_t since, until; /* `until` is 0 for no end */
	struct word (*user_name)(uint32_t uid);
	struct tally tally;
	json_t *modes, *requests, *faults;
	json_t *starts; /* past a share, for each partition and resource */
	uint64_t first, last, updates, outside, damaged;
};

void digest_add(struct digest *digest, const char *line, const char *source, uint64_t number);
json_t *digest_json(const struct digest *digest);
void digest_clear(struct digest *digest);

#endif
