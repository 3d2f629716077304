/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * job_submit/hook: inside slurmctld, hands each job to partcap's hook many times, and answers with
 * the nanoseconds of the first call and of the later ones. List it before partcap.
 */
#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <time.h>

#include "../tests/stress/probe.h"

#define CALLS 500

PROBE("hook");

static int (*hook)(job_desc_msg_t *, uint32_t, char **);

static double cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static int find_hook(struct dl_phdr_info *library, size_t size, void *unused)
{
	(void)size;
	(void)unused;
	if (strstr(library->dlpi_name, "job_submit_partcap"))
		hook = dlsym(dlopen(library->dlpi_name, RTLD_LAZY), "job_submit");
	return hook != NULL;
}

/* The hook may replace these strings, so each call gets its own. */
static double time_calls(const job_desc_msg_t *desc, uint32_t uid, int calls)
{
	static job_desc_msg_t jobs[CALLS];
	static char *messages[CALLS];
	double spent;

	for (int i = 0; i < calls; i++) {
		jobs[i] = *desc;
		jobs[i].partition = xstrdup(desc->partition);
		jobs[i].tres_per_task = xstrdup(desc->tres_per_task);
	}
	spent = -cpu_ns();
	for (int i = 0; i < calls; i++)
		hook(&jobs[i], uid, &messages[i]);
	spent += cpu_ns();
	for (int i = 0; i < calls; i++) {
		xfree(jobs[i].partition);
		xfree(jobs[i].tres_per_task);
		xfree(jobs[i].admin_comment);
		xfree(jobs[i].exc_nodes);
		xfree(messages[i]);
	}
	return spent / calls;
}

int job_submit(job_desc_msg_t *desc, uint32_t uid, char **message)
{
	double first;

	if (!dl_iterate_phdr(find_hook, NULL))
		return SLURM_ERROR;
	first = time_calls(desc, uid, 1);
	xstrfmtcat(*message, "first=%.0f later=%.0f", first, time_calls(desc, uid, CALLS));
	return SLURM_ERROR;
}
