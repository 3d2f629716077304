/* SPDX-License-Identifier: GPL-2.0-or-later */
/* This thread's CPU time, which other work on the machine disturbs least. */
#ifndef PARTCAP_BENCH_CLOCK_H
#define PARTCAP_BENCH_CLOCK_H

#include <time.h>

#define BATCHES 15

static inline double cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

/* Sorts `values`, of which there are BATCHES. */
static inline double median(double *values)
{
	for (int i = 1; i < BATCHES; i++) {
		for (int j = i; j && values[j] < values[j - 1]; j--) {
			double lower = values[j];

			values[j] = values[j - 1];
			values[j - 1] = lower;
		}
	}
	return values[BATCHES / 2];
}

#endif
