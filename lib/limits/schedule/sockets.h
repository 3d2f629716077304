/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Where GPUs are bound to sockets, the cores that the shares leave are kept on each GPU's own
 * socket. CPU jobs then cannot fill one socket and leave its GPUs with the other's cores.
 */
#ifndef PARTCAP_SCHEDULE_SOCKETS_H
#define PARTCAP_SCHEDULE_SOCKETS_H

#include "schedule/ledger.h"

/* `gpu_weights` has, for each socket, a number in proportion to the GPUs that are bound to it. */
void sockets_describe(struct ledger_node *node, const struct cores *usable,
		      const uint32_t *gpu_weights);
/* The cores of CPU jobs, under any exact share; with `less_released`, of those that stay. */
struct cores sockets_cpu_job_cores(const struct ledger_node *node, bool less_released);
/* How many more cores of a socket CPU jobs may take, beside those in `held`. */
uint32_t sockets_room(const struct ledger_node *node, const struct cores *held, uint32_t socket);
/* Whether `alloc` leaves each socket the cores that are kept for its GPUs. */
bool sockets_allow(const struct ledger_node *node, const struct node_alloc *alloc);

#endif
