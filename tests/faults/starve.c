/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * job_submit/starve: in a real slurmctld, loads the plugin's state with each of its allocations
 * failed in turn, and answers a job with the counts.
 */
#include <malloc.h>
#include <string.h>

#include "controller/state.h"
#include "../stress/probe.h"
#include "base/arith.h"
#include "failing.h"

PROBE("starve");

/* The code for a job that is over the share; NULL while there is no policy. */
static const char *judge(void)
{
	static const partcap_request request = {.memory = {PARTCAP_MEMORY_PER_NODE, 716800}};
	static partcap_decision decision;
	partcap_view view = state_acquire();

	if (view.site)
		partcap_decide(view.site, &request, &decision);
	state_release();
	if (view.site)
		return decision.verdicts->code;
	return view.policy ? view.fault : NULL;
}

int job_submit(job_desc_msg_t *desc, uint32_t uid, char **message)
{
	long turn = 0, passed = 0, wrong = 0;
	bool reached = true;
	size_t heap;

	(void)desc;
	(void)uid;
	failing_start();
	/* The first use of a thread's variable allocates it. */
	countdown = -1;
	heap = mallinfo2().uordblks;
	while (reached) {
		const char *code;

		countdown = ++turn;
		code = judge();
		reached = countdown <= 0;
		countdown = -1;
		passed += !code;
		wrong += code && !strstr(code, "out of memory") &&
			 !strstr(code, "memory-over-share");
		failing_skip(1);
		code = judge();
		wrong += !code || !strstr(code, "memory-over-share");
		state_close();
	}
	xstrfmtcat(*message, "turns=%ld passed=%ld wrong=%ld leaked=%zu", turn - 1, passed, wrong,
		   minus(mallinfo2().uordblks, heap));
	return SLURM_ERROR;
}
