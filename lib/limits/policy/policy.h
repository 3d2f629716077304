/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The policy as it was written, before it meets a cluster. */
#ifndef PARTCAP_POLICY_H
#define PARTCAP_POLICY_H

#include "policy/exemption.h"
#include "policy/terms.h"

#define POLICY_SIZE_LIMIT ((size_t)4 << 20)
#define MAX_PARTITIONS 4096
#define MAX_EXEMPTIONS 256
#define MAX_EXEMPT_NAMES 1024
#define MESSAGE_LIMIT 400

enum rule {
	RULE_SHARE,
	RULE_PER_GPU,
	RULE_REQUIRE_GPU,
	RULES,
};

enum totals {
	TOTALS_RATIO,
	TOTALS_GRES,
	TOTALS_HRES,
	TOTALS_EXACT,
};

extern const char *const totals_names[];

static inline bool totals_use_tokens(enum totals totals)
{
	return totals == TOTALS_GRES || totals == TOTALS_HRES;
}

struct partition_policy {
	enum totals totals;
	const char *name;
	partcap_mode mode;
	partcap_mode rule_modes[RULES]; /* none is stricter than `mode` */
	bool never_rewrites;
	bool quiet; /* users are not told of rewrites */
	bool accepts_on_error;
	bool require_gpu;
	bool share_from_slurm;
	bool borrows; /* its jobs use what is idle, and are preempted */
	const char *shares_with;
	/* The partition whose share its jobs count in: itself, or the one that it shares with. */
	const struct partition_policy *share_owner;
	bool has[RULES];
	const char *message, *help_url;
	struct terms terms;
	struct override *overrides;
	size_t override_count;
	bool owns_overrides;
	bool is_gpu_nodes; /* these are the rules of "gpu_nodes", and `name` is that word */
};

/* The share of all CPU jobs on the nodes that have GPUs. */
struct gpu_nodes_policy {
	/* An exact share with its mode, message, help_url, on_error, keep and overrides. */
	struct partition_policy rules;
	bool steers;
	bool lends;	       /* "ready" is given */
	uint64_t ready;	       /* in parts of WHOLE_PERCENT */
	json_t *borrowing_qos; /* a list of strings, or NULL */
};

struct partcap_policy {
	json_t *document; /* owns every string */
	const char *decision_log;
	bool plans_by_share;
	int64_t read_at;
	struct partition_policy defaults;
	size_t count, exemption_count;
	struct partition_policy *partitions;
	struct exemption *exemptions;
	struct gpu_nodes_policy *gpu_nodes; /* NULL without the key */
};

/* The rules of "gpu_nodes" in whatever mode, or NULL. */
static inline const struct partition_policy *policy_gpu_nodes_rules(const partcap_policy *policy)
{
	return policy->gpu_nodes ? &policy->gpu_nodes->rules : NULL;
}

/* Off, too, for a policy without "gpu_nodes". */
static inline partcap_mode policy_gpu_nodes_mode(const partcap_policy *policy)
{
	return policy->gpu_nodes ? policy->gpu_nodes->rules.mode : PARTCAP_MODE_OFF;
}

/* Whether "gpu_nodes.borrowing_qos" has each QOS of this list, which may be NULL. */
bool policy_qos_borrows(const partcap_policy *policy, const char *qos);

const struct partition_policy *policy_find(const partcap_policy *policy, struct slice name);
/* Whether that Slurm and that route can keep the partition's totals; `release` 0 is any. */
bool rules_suit(const struct partition_policy *rules, uint32_t release, bool from_lua,
		partcap_error *error);
/* Whether the wrapper keeps a share for it. */
bool rules_are_exact(const struct partition_policy *rules);
/* Whether the policy needs the wrapper, for a partition or for "gpu_nodes". */
bool policy_has_exact(const partcap_policy *policy);
bool policy_exempts_by(const partcap_policy *policy, enum exemption_kind kind);
bool policy_needs_lookup(const partcap_policy *policy);
/* Looks up the users and groups of all exemptions. False if memory ran out. */
bool policy_look_up(partcap_policy *policy);
/* Changes with what policy_look_up() found. */
uint64_t policy_lookup_digest(const partcap_policy *policy);

#endif
