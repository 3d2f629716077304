/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A node's use, socket by socket. Slurm shows only which sockets a type of GPU is bound to, so the
 * GPUs are taken to be spread evenly over those, and numbered in the order of the sockets.
 */
#ifndef PARTCAP_USAGE_SOCKETS_H
#define PARTCAP_USAGE_SOCKETS_H

#include "usage/usage.h"

/* Sets `binds_gpus` and `socket_gpus` from the node's GRES. */
void sockets_bind(struct node_usage *on_node, const char *gres);
/* Tells the ledger which cores jobs can use. `specialised` is CpuSpecList, or empty if unknown. */
void sockets_set_aside(struct node_usage *on_node, const char *specialised);
/*
 * Adds one entry of a job's "holds"; `held` may be NULL. Slurm shows how many cores of each socket
 * the job has, so this returns that many free ones.
 */
struct cores sockets_add(struct node_usage *on_node, struct partition_usage *held,
			 const json_t *hold, const char *node_gres);
/* False unless each busy CPU of the node is known to be on some socket. */
bool sockets_are_known(const struct node_usage *on_node);

uint64_t socket_cpus(const struct node_usage *on_node, uint32_t socket);
uint64_t socket_free_cpus(const struct node_usage *on_node, uint32_t socket, bool after_preemption);
uint64_t socket_idle_gpus(const struct node_usage *on_node, uint32_t socket);
/* The CPUs that one of its GPUs must find on it. */
uint64_t socket_gpu_need(const struct node_usage *on_node, uint32_t socket);
/* Its idle GPUs for which it has too few CPUs left. */
uint64_t socket_stranded_gpus(const struct node_usage *on_node, uint32_t socket);
/* The CPUs that RestrictedCoresPerGPU keeps from jobs without a GPU. */
uint64_t node_restricted_cpus(const struct node_usage *on_node);

#endif
