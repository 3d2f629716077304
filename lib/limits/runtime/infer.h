/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Works out what Slurm does not tell a submit hook, from what it does. */
#ifndef PARTCAP_INFER_H
#define PARTCAP_INFER_H

#include "base/text.h"

/* Slurm never says which program sent a job. `submit_line` may be NULL. */
partcap_client infer_client(bool has_script, bool has_command, const char *name,
			    const char *submit_line);

struct submit_context {
	bool from_client; /* Slurm's own client derived the counts */
	bool from_cron;	  /* scrontab, which neither checks nor shows a distribution */
	/* SLURM_DISTRIBUTION and SLURM_DIST_PLANESIZE in a batch job's environment, or NULL */
	const char *distribution, *plane_size;
};

/* Adds the flags that a new job may have, for a front end that cannot see them. */
void infer_unseen(partcap_request *request, const struct submit_context *context);

/* Makes a request from libslurm's list of jobs into the one that was submitted. */
void infer_from_listing(partcap_request *request, bool tasks_given);

/* Takes a queued job's tasks from the note that partcap_report_note() left in `comment`. */
void infer_from_note(partcap_request *request, const char *comment);

#endif
