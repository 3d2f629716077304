/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A site with exact totals or tokens as it would be under ratio, to show what they gain. */
#ifndef PARTCAP_AS_RATIO_H
#define PARTCAP_AS_RATIO_H

#include "site/site.h"

struct as_ratio {
	partcap_policy *policy;
	partcap_site *site; /* NULL where the original has neither */
};

/* False if memory runs out. */
bool as_ratio_open(struct as_ratio *as_ratio, const partcap_site *site);
void as_ratio_close(struct as_ratio *as_ratio);

#endif
