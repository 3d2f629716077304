/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What past GPU jobs held for each GPU, and how much to keep for one. */
#ifndef PARTCAP_SIZING_H
#define PARTCAP_SIZING_H

#include "history/history.h"

#define SIZING_QUANTILES 5
/* 10, 25, 50, 75 and 90. */
extern const unsigned sizing_percents[SIZING_QUANTILES];

/* For one GPU, with each job weighted by its GPU-hours. */
struct distribution {
	double at[SIZING_QUANTILES]; /* so many percent of the GPU-hours held no more */
	double mean;
};

struct gpu_use {
	uint64_t jobs; /* 0 if no such job ran; the rest is 0 then too */
	double gpu_seconds;
	struct distribution of[PARTCAP_GPUS];
};

/*
 * Of the jobs on GPUs of that type. With an empty `type`, of all jobs and for a whole card, of
 * which a MIG slice is a fraction. False if memory runs out.
 */
bool sizing_measure(const struct history *history, struct slice type, struct gpu_use *use);
/* In CPUs or MB; 0 where the jobs show none of that resource. */
uint64_t sizing_keep(const struct gpu_use *use, partcap_resource resource);

/* Whether the job held more CPUs or memory than its GPUs' even part of one of its nodes. */
bool sizing_is_past_even_part(const struct history *history, const struct history_job *job);

#endif
