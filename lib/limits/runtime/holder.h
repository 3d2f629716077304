/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What only the wrapper asks of a holder. */
#ifndef PARTCAP_HOLDER_H
#define PARTCAP_HOLDER_H

#include "schedule/ledger.h"

/* A job that has started, and with it a side that is past its share of one node. */
struct share_excess {
	const partcap_request *job;
	const struct partition *partition;
	const char *node;
	partcap_resource resource;
	uint64_t held, share;
	bool exempt;
};

/* Writes it to the log, and to the policy's decision log. */
void holder_record_excess(partcap_holder *holder, const struct share_excess *excess);

#endif
