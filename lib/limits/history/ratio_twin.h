/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A site with tokens as it would be under ratio, to show what the tokens gain. */
#ifndef PARTCAP_RATIO_TWIN_H
#define PARTCAP_RATIO_TWIN_H

#include "site/site.h"

struct ratio_twin {
	partcap_policy *policy;
	partcap_site *site; /* NULL where the original has no tokens */
};

/* False if memory runs out. */
bool ratio_twin_open(struct ratio_twin *twin, const partcap_site *site);
void ratio_twin_close(struct ratio_twin *twin);

#endif
