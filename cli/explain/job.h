/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A job given as sbatch's arguments, for `explain` and `test`. */
#ifndef PARTCAP_JOB_H
#define PARTCAP_JOB_H

#include "live/setting.h"

/* Reads the script too, if the arguments name one; a relative name is taken from `folder`. */
json_t *job_explain(const struct setting *setting, int argc, const char *const *argv,
		    const char *folder, partcap_error *error);

#endif
