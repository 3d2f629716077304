/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * job_submit/race: inside slurmctld, hands each job to partcap_decide(), to partcap's hook and to
 * Slurm's Lua plugin by turns, and answers with their nanoseconds. List it before both plugins.
 */
#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "../job_submit_partcap/state.h"
#include "../job_submit_partcap/translate.h"
#include "../tests/stress/probe.h"

#define BATCHES 31
#define CALLS 50

PROBE("race");

static double cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

/* Sorts `values`, of which there are BATCHES. */
static double median(double *values)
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

struct runner {
	const char *file;
	int (*hook)(job_desc_msg_t *, uint32_t, char **);
	double batches[BATCHES];
	int status;
	bool rewrites;
};

static int find_hook(struct dl_phdr_info *library, size_t size, void *argument)
{
	struct runner *runner = argument;

	(void)size;
	if (strstr(library->dlpi_name, runner->file))
		runner->hook = dlsym(dlopen(library->dlpi_name, RTLD_LAZY), "job_submit");
	return runner->hook != NULL;
}

/* A hook may replace these strings, so each call gets its own. */
static double time_calls(struct runner *runner, const job_desc_msg_t *desc, uint32_t uid, int calls)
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
		runner->status = runner->hook(&jobs[i], uid, &messages[i]);
	spent += cpu_ns();
	runner->rewrites = jobs->admin_comment != NULL;
	for (int i = 0; i < calls; i++) {
		xfree(jobs[i].partition);
		xfree(jobs[i].tres_per_task);
		xfree(jobs[i].admin_comment);
		xfree(jobs[i].exc_nodes);
		xfree(messages[i]);
	}
	return spent / calls;
}

/* On a site of this plugin's own, loaded as partcap's is. */
static double time_decisions(const job_desc_msg_t *desc)
{
	static partcap_decision decision;
	struct view view = state_acquire();
	partcap_request request;
	double spent;

	translate_submission(desc, &request);
	spent = -cpu_ns();
	for (int i = 0; view.site && i < CALLS; i++)
		partcap_decide(view.site, &request, &decision);
	spent += cpu_ns();
	state_release();
	return view.site ? spent / CALLS : 0;
}

int job_submit(job_desc_msg_t *desc, uint32_t uid, char **message)
{
	struct runner partcap = {.file = "job_submit_partcap"}, lua = {.file = "job_submit_lua"};
	double first, warm, best = 0, decisions[BATCHES], decision_gains[BATCHES],
			    hook_gains[BATCHES];

	if (!dl_iterate_phdr(find_hook, &partcap) || !dl_iterate_phdr(find_hook, &lua))
		return SLURM_ERROR;
	first = time_calls(&partcap, desc, uid, 1);
	for (int i = 0; i < BATCHES; i++) {
		decisions[i] = time_decisions(desc);
		/* Lua empties the processor's caches, and the more so on a large cluster. */
		warm = time_decisions(desc);
		best = i && best < warm ? best : warm;
		partcap.batches[i] = time_calls(&partcap, desc, uid, CALLS);
		lua.batches[i] = time_calls(&lua, desc, uid, CALLS);
		/* Of neighbours in time, since the machine's speed changes from one batch to the
		 * next. */
		decision_gains[i] = lua.batches[i] / decisions[i];
		hook_gains[i] = lua.batches[i] / partcap.batches[i];
	}
	xstrfmtcat(*message,
		   "first=%.0f decision=%.0f partcap=%.0f lua=%.0f partcap_rejects=%d "
		   "lua_rejects=%d rewrites=%d decision_gain=%.2f hook_gain=%.2f best=%.0f",
		   first, median(decisions), median(partcap.batches), median(lua.batches),
		   !!partcap.status, !!lua.status, partcap.rewrites, median(decision_gains),
		   median(hook_gains), best);
	return SLURM_ERROR;
}
