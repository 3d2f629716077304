/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Puts the right tokens on a job, and takes all others off. */
#ifndef PARTCAP_TOKENS_H
#define PARTCAP_TOKENS_H

#include "repair/repair.h"
#include "check/charge.h"

/* Why tokens cannot be written to this request, or NULL. `partition` is NULL where none are due. */
const char *charge_obstacle(const partcap_request *request, const struct partition *partition);

/* Replaces the draft's tokens with those of `charge`; with none if `partition` is NULL. */
bool charge_write(struct draft *draft, const struct partition *partition,
		  const struct charge *charge);
/* Makes the edits that an exact charge, and Slurm beside a token, need. NULL, or why it cannot. */
const char *charge_prepare(struct draft *draft, const struct partition *partition);
/* Whether the request names tokens itself. */
bool charge_is_asked(const partcap_request *request);

#endif
