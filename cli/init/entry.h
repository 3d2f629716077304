/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The entries of a plan; proposal.h describes them. */
#ifndef PARTCAP_INIT_ENTRY_H
#define PARTCAP_INIT_ENTRY_H

#include "common/json_util.h"
#include "site/site.h"

/* The partition's entry. With `adds` it gets one if it has none; else that gives NULL. */
json_t *entry_find(json_t *plan, const char *partition, bool adds);
/* Its "rules", which it gets if it has none. */
json_t *entry_rules(json_t *entry);
/* Adds a line to the "why" of an entry, or of the plan, and takes it over. */
void entry_say(json_t *entry, json_t *line);
/* Takes `override` over. */
void rules_add_override(json_t *rules, json_t *override);
/* {"cpus": 8, "memory": "32G"}, less an amount of 0. */
json_t *amounts_as_rule(const uint64_t *amounts);
/* The nodes of that shape as a host list; given a partition, only its own. */
json_t *nodes_of_shape(const partcap_cluster *cluster, const struct shape *shape,
		       const struct partition *partition);

#endif
