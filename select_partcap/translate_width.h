/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads from a waiting job what its planning goes by. */
#ifndef PARTCAP_TRANSLATE_WIDTH_H
#define PARTCAP_TRANSLATE_WIDTH_H

#include "compat.h"
#include "schedule/order.h"
#include "schedule/width.h"

static inline bool scheduler_has(const char *option)
{
	return scheduler_has_option(slurm_conf.sched_params, option);
}

/* Whether backfill would plan the job. After a wrong "no" it is planned as on stock Slurm. */
bool job_gets_plan(job_record_t *job);
struct rank translate_rank(const job_record_t *job);
/* In seconds: its time limit, and that with the time by which backfill rounds a plan's start down.
 */
int64_t translate_length(const job_record_t *job);
int64_t translate_claim(const job_record_t *job);

/* A bit for each GRES that a job asks for. GPUs, shards and MPS have one together. */
struct gres_bits {
	uint64_t all;
	uint64_t
		uncounted; /* those that no share counts: other GRES, and a type or part of a GPU */
	bool is_by_socket;
};

struct gres_bits translate_gres(const job_record_t *job);
/* For the job in that partition, on that many nodes. */
struct width translate_width(const job_record_t *job, const part_record_t *record,
			     uint32_t node_count);
/* The CPUs of the node that reservations keep from a job. */
uint64_t translate_reserved_cpus(excluded_t *excluded, const node_record_t *record);

#endif
