/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The keys that tie a partition to the shares of others: "shares_with" and "borrows". */
#ifndef PARTCAP_SHARING_H
#define PARTCAP_SHARING_H

#include "policy/policy.h"

/* Before the partition's other keys, since a borrower inherits no share. */
bool sharing_read(const struct json_cursor *partition, struct partition_policy *rules);
/* They make no sense under "defaults". */
bool sharing_is_absent(const struct json_cursor *defaults);
/* Once all partitions are read: gives each the share of the one that it shares with. */
bool sharing_link(const struct json_cursor *partitions, partcap_policy *policy);

#endif
