/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The policy as it was written, before it meets a cluster. */
#ifndef PARTCAP_POLICY_H
#define PARTCAP_POLICY_H

#include "document.h"

#define POLICY_SIZE_LIMIT ((size_t)4 << 20)

struct rules {
	const char *name;
	partcap_mode mode;
	bool never_rewrites;
	bool accepts_on_error;
	bool require_gpu;
	bool share_from_slurm;
	uint64_t share[PARTCAP_RESOURCES];
};

struct partcap_policy {
	json_t *document; /* owns every string */
	const char *decision_log;
	size_t count;
	struct rules *partitions;
};

const struct rules *policy_find(const partcap_policy *policy, struct slice name);

#endif
