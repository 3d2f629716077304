/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Whether a waiting job stays on its side of a node. One that does not is wide: it is planned in
 * every turn. In doubt a job is wide, as every job is on stock Slurm.
 */
#ifndef PARTCAP_WIDTH_H
#define PARTCAP_WIDTH_H

#include "schedule/ledger.h"

/* As a need: as much as the job's side can get, which is what --mem=0 means. */
#define NEED_ALL UINT64_MAX

struct width {
	struct standing standing;
	struct amounts need; /* of each of its nodes; an estimate */
	bool is_wide;	     /* on every node, whatever it needs */
	bool is_bound;	     /* it wants its cores on the sockets of its GPUs */
	/* Its layout: it needs so many sockets, each with so many free CPUs. 0 where any will do.
	 */
	uint64_t sockets, socket_cpus;
};

/*
 * Whether the job takes from another side of the node, if it starts there at `start` or as soon
 * after that as its own side lets it. Reservations keep `reserved_cpus` of the node from it.
 */
bool width_crosses(const struct width *width, const struct ledger_node *node, int64_t start,
		   uint64_t reserved_cpus);
/* Whether it does so even with no other job on the node. */
bool width_exceeds_side(const struct width *width, const struct ledger_node *node);
/* Whether the node is large enough for it at all. */
bool width_fits_node(const struct width *width, const struct ledger_node *node);
/* Whether the two functions above give the same answers for both nodes. */
bool width_nodes_are_alike(const struct ledger_node *one, const struct ledger_node *other);

enum ending {
	ENDS_OWN_SIDE = 1,
	ENDS_OTHER_SIDE = 2,
};

/* Which jobs end on the node from `from` until `until`: a bit for each kind. */
unsigned width_endings(const struct width *width, const struct ledger_node *node, int64_t from,
		       int64_t until);

#endif
