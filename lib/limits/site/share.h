/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Works out each group's share and allowance. */
#ifndef PARTCAP_SITE_SHARE_H
#define PARTCAP_SITE_SHARE_H

#include "site/site.h"

/* By the rules that are in `mode` or a stricter one. */
void shares_set(struct partition *partition, partcap_mode mode);
/* Renews what a partition knows of its groups as a whole, for a copy that has fewer. */
void shares_sum_up(struct partition *partition);

/* Whether MaxCPUsPerNode lets more through than the group's share. */
bool group_cap_leaks(const struct node_group *group);

#endif
