/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The promise that each code of a finding bears on. Only promises.c includes this. */
#ifndef PARTCAP_DOCTOR_CODES_H
#define PARTCAP_DOCTOR_CODES_H

enum promise {
	SHARE_HOLDS,
	JOBS_RUN,
	BOTH_BUSY,
	PROMISES,
};

static const struct {
	const char *code;
	enum promise promise;
} code_promises[] = {
	{"allocation-unit", SHARE_HOLDS},
	{"cpu-cap-missing", SHARE_HOLDS},
	{"cpu-cap-splits-core", SHARE_HOLDS},
	{"cpu-cap-too-high", SHARE_HOLDS},
	{"exemption", SHARE_HOLDS},
	{"exemption-expired", SHARE_HOLDS},
	{"exemption-ignored", SHARE_HOLDS},
	{"exemption-unknown", SHARE_HOLDS},
	{"lua-route-unverified", SHARE_HOLDS},
	{"memory-not-consumable", SHARE_HOLDS},
	{"not-enforced", SHARE_HOLDS},
	{"override-unused", SHARE_HOLDS},
	{"overrides-overlap", SHARE_HOLDS},
	{"oversubscribe-allowed", SHARE_HOLDS},
	{"oversubscribed", SHARE_HOLDS},
	{"partition-unknown", SHARE_HOLDS},
	{"plugin-not-loaded", SHARE_HOLDS},
	{"snapshot-not-current", SHARE_HOLDS},
	{"suspension", SHARE_HOLDS},
	{"token-ids-collide", SHARE_HOLDS},
	{"tokens-above-share", SHARE_HOLDS},
	{"tokens-missing", SHARE_HOLDS},
	{"totals-unsupported", SHARE_HOLDS},
	{"wrapper-missing", SHARE_HOLDS},
	{"wrapper-unverified", SHARE_HOLDS},
	{"cpu-cap-leftover", JOBS_RUN},
	{"default-over-ratio", JOBS_RUN},
	{"default-over-share", JOBS_RUN},
	{"memory-default-missing", JOBS_RUN},
	{"memory-limit-leftover", JOBS_RUN},
	{"prep-missing", JOBS_RUN},
	{"restricted-cores-count-against-cap", JOBS_RUN},
	{"select-cons-res", JOBS_RUN},
	{"share-unreachable", JOBS_RUN},
	{"tokens-below-share", JOBS_RUN},
	{"whole-nodes", JOBS_RUN},
	{"whole-sockets", JOBS_RUN},
	{"wrapper-cannot-steer", JOBS_RUN},
	{"wrapper-only-checks", JOBS_RUN},
	{"allowances-exceed-node", BOTH_BUSY},
	{"backfill-depth", BOTH_BUSY},
	{"backfill-missing", BOTH_BUSY},
	{"backfill-plans-whole-nodes", BOTH_BUSY},
	{"borrower-not-preempted", BOTH_BUSY},
	{"fewer-gpus", BOTH_BUSY},
	{"gpu-cap-counts-other-jobs", BOTH_BUSY},
	{"gpu-default-memory-missing", BOTH_BUSY},
	{"gpu-default-over-rest", BOTH_BUSY},
	{"gpu-jobs-take-whole-nodes", BOTH_BUSY},
	{"gpu-partition-missing", BOTH_BUSY},
	{"gpus-bound-to-sockets", BOTH_BUSY},
	{"gres-mismatch", BOTH_BUSY},
	{"preemption-delayed", BOTH_BUSY},
	{"preemption-unverified", BOTH_BUSY},
	{"qos-does-not-preempt", BOTH_BUSY},
	{"resource-uncapped", BOTH_BUSY},
	{"shares-exceed-node", BOTH_BUSY},
	{"tiers-unequal", BOTH_BUSY},
	{"uncapped-partition", BOTH_BUSY},
};

#endif
