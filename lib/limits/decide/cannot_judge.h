/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Verdicts for jobs that the rules cannot be applied to. */
#ifndef PARTCAP_CANNOT_JUDGE_H
#define PARTCAP_CANNOT_JUDGE_H

#include "site/site.h"

/* Changes the decision for a job in `partitions` if one has exact totals that nothing keeps. */
void decision_require_wrapper(const partcap_site *site, const char *partitions,
			      const partcap_request *request, partcap_decision *decision);

#endif
