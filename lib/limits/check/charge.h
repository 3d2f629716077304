/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The tokens that a job needs, and whether it has them. */
#ifndef PARTCAP_CHARGE_H
#define PARTCAP_CHARGE_H

#include "footprint/resolved_request.h"
#include "site/token.h"

/* The most that the job can hold of a node, under either of Slurm's raises. */
struct charge charge_of(const partcap_request *request, const struct partition *partition,
			enum origin origin);
bool charge_is_covered(const partcap_request *request, const struct partition *partition,
		       enum origin origin);

#endif
