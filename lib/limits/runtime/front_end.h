/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the submit hooks must know of a site to complete a request. */
#ifndef PARTCAP_FRONT_END_H
#define PARTCAP_FRONT_END_H

#include "partcap.h"

size_t site_partition_count(const partcap_site *site);
const char *site_partition_name(const partcap_site *site, size_t index);

/* Whether the policy lets some QOS borrow, so that a hook should look up a job's default one. */
bool site_has_borrowing_qos(const partcap_site *site);
/* The wrapper lets a job borrow by its owner's default QOS too. `qos` may be NULL. */
void request_borrow_by_default_qos(partcap_request *request, const partcap_site *site,
				   const char *qos);

#endif
