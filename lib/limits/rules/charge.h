/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Puts the right tokens on a job, and takes all others off. */
#ifndef PARTCAP_CHARGE_H
#define PARTCAP_CHARGE_H

#include "rules/repair.h"
#include "site/token.h"

/* The most that the job can hold of a node, under either of Slurm's raises. */
struct charge charge_of(const partcap_request *request, const struct queue *queue,
			enum origin origin);
bool charge_is_covered(const partcap_request *request, const struct queue *queue,
		       enum origin origin);
/* Why tokens cannot be written to this request, or NULL. `queue` is NULL where none are due. */
const char *charge_obstacle(const partcap_request *request, const struct queue *queue);

/* Replaces the draft's tokens with those of `charge`; with none if `queue` is NULL. */
bool charge_write(struct draft *draft, const struct queue *queue, const struct charge *charge);
/* Makes the edits that an exact charge, and Slurm beside a token, need. NULL, or why it cannot. */
const char *charge_prepare(struct draft *draft, const struct queue *queue);
/* Whether the request names tokens itself. */
bool charge_is_asked(const partcap_request *request);

#endif
