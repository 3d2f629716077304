/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Says how a rewrite would harm a job's steps, and what mends that. */
#include "message/message.h"
#include "repair/steps.h"

static void say_script_harm(partcap_verdict *verdict, const struct check *found,
			    const partcap_request *after, enum step_harm harm)
{
	verdict_say(verdict, "The job would become --cpus-per-task=%" PRIu32 ".",
		    after->cpus_per_task);
	if (harm == UNSEEN_STEP_NEEDS_CORES)
		verdict_say(
			verdict,
			"The script runs another file. An srun there that uses one thread a core "
			"would then ask for more cores than the job has, and fail.");
	else if (harm == STEP_NEEDS_CORES)
		verdict_say(verdict,
			    "An srun in the script uses one thread a core, so it would then ask "
			    "for more "
			    "cores than the job has, and fail.\n"
			    "Add --cpus-per-task=%" PRIu32
			    " to that srun, not $SLURM_CPUS_PER_TASK.",
			    found->request->cpus_per_task);
	else if (harm == STEP_LOSES_CORES)
		verdict_say(verdict,
			    "An srun in the script has its own -c, which would then count threads, "
			    "not cores.\nAdd --threads-per-core=%" PRIu32 " to that srun.",
			    found->request->threads_per_core);
	else if (harm == STEP_NEEDS_MEMORY)
		verdict_say(
			verdict,
			"An srun in the script has its own --mem-per-cpu, so it would then ask for "
			"more memory than the job has, and fail.\n"
			"Take --mem-per-cpu off that srun.");
	else
		verdict_say(
			verdict,
			"The script runs steps side by side, and each would then get less memory.\n"
			"Add --mem-per-cpu=%s to each srun that has -c, --exact or --exclusive.",
			word_size(found->unraised.memory.mb).text);
}

void message_broken_steps(partcap_verdict *verdict, const struct check *found,
			  const partcap_request *after)
{
	enum step_harm harm = steps_harm(found->request, after, found->partition);

	if (harm == STEPS_MULTIPLY)
		verdict_say(verdict,
			    "The job would get more CPUs, and without --ntasks srun would then "
			    "start one task for every %s.",
			    word_count(found->request->cpus_per_task, "CPU").text);
	else if (harm == STEPS_KEEP_THREADS)
		verdict_say(
			verdict,
			"The job would have to ask for all threads of its cores, but on this Slurm "
			"release srun keeps --hint and --threads-per-core, and would fail.");
	else if (harm == STEP_TAKES_ALL_CPUS)
		verdict_say(verdict,
			    "The job would get more CPUs, and without --ntasks srun would then "
			    "ask for a core for each of them, and fail.");
	else if (harm)
		say_script_harm(verdict, found, after, harm);
}
