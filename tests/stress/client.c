/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * client COUNT keep|cancel MB...: submits held jobs through libslurm, taking the sizes in turn.
 * It prints a line for each: when it was sent and answered, its size, Slurm's error, the message.
 */
#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static double seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void submit(const char *mb, bool cancel)
{
	char *environment[] = {"A=1"};
	submit_response_msg_t *answer = NULL;
	double sent = seconds();
	job_desc_msg_t job;
	int status;

	slurm_init_job_desc_msg(&job);
	job.script = "#!/bin/sh\n";
	job.work_dir = "/tmp";
	job.environment = environment;
	job.env_size = 1;
	job.user_id = getuid();
	job.group_id = getgid();
	job.priority = 0;
	job.min_cpus = 1;
	job.pn_min_memory = strtoull(mb, NULL, 10);
	status = slurm_submit_batch_job(&job, &answer) ? errno : 0;
	printf("%f %f %s %d %s\n", sent, seconds(), mb, status,
	       answer && answer->job_submit_user_msg ? answer->job_submit_user_msg : "");
	if (answer && cancel)
		slurm_kill_job(answer->job_id, SIGKILL, 0);
	slurm_free_submit_response_response_msg(answer);
}

int main(int argc, char **argv)
{
	if (argc < 4)
		return 2;
	slurm_init(NULL);
	for (long i = 0; i < strtol(argv[1], NULL, 10); i++)
		submit(argv[3 + i % (argc - 3)], !strcmp(argv[2], "cancel"));
	return 0;
}
