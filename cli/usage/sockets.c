/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "usage/sockets.h"

#include "base/arith.h"
#include "common/gres_list.h"
#include "common/ranges.h"
#include "schedule/sockets.h"

static uint64_t count_bits(uint64_t bits)
{
	return (uint64_t)__builtin_popcountll(bits);
}

static uint64_t cpus_on(const struct node_usage *on_node, const struct cores *set, uint32_t socket)
{
	const partcap_node *node = &on_node->shape->first;

	return (uint64_t)cores_count(set, socket * node->cores, (socket + 1) * node->cores) *
	       node->threads;
}

static bool is_countable(const partcap_node *node)
{
	return node->sockets <= MAX_COUNTED_SOCKETS &&
	       times(node->sockets, node->cores) <= MAX_CORES;
}

void sockets_set_aside(struct node_usage *on_node, const char *specialised)
{
	const partcap_node *node = &on_node->shape->first;
	uint32_t all = node->sockets * node->cores, left = node->cpus / node->threads;
	struct cores usable = {{0}};

	if (!is_countable(node))
		return;
	for (uint32_t core = 0; core < all; core++)
		if (!ranges_have(specialised, (uint64_t)core * node->threads))
			cores_add(&usable, core);
	/* For a CoreSpecCount, Slurm takes a core from each socket in turn, the last one first. */
	if (cores_count(&usable, 0, all) != left) {
		usable = (struct cores){{0}};
		for (uint32_t i = 0; i < min_of(left, all); i++)
			cores_add(&usable, i % node->sockets * node->cores + i / node->sockets);
	}
	sockets_describe(on_node->ledger, &usable, on_node->socket_gpus);
}

void sockets_bind(struct node_usage *on_node, const char *gres)
{
	uint32_t sockets = on_node->shape->first.sockets;
	struct gres_item item;

	on_node->binds_gpus = on_node->shape->binds_gpus && is_countable(&on_node->shape->first) &&
			      on_node->has[PARTCAP_GPUS];
	while (on_node->binds_gpus && gres_list_next(&gres, &item)) {
		uint64_t places = count_bits(item.sockets), left = item.count;

		if (item.unit != GPU_WHOLE)
			continue;
		/* With fewer GPUs than sockets, one GPU has the cores of several. */
		on_node->binds_gpus = places && places <= item.count && !(item.sockets >> sockets);
		for (uint32_t socket = 0; on_node->binds_gpus && socket < sockets; socket++) {
			uint64_t here = item.sockets >> socket & 1 ? div_up(left, places--) : 0;

			on_node->socket_gpus[socket] += clamp_u32(here);
			left -= here;
		}
	}
	if (!on_node->binds_gpus)
		memset(on_node->socket_gpus, 0, sizeof(on_node->socket_gpus));
}

static uint64_t sockets_of_type(const char *node_gres, const char *type)
{
	struct gres_item item;
	uint64_t sockets = 0;

	while (gres_list_next(&node_gres, &item))
		if (item.unit == GPU_WHOLE && (!*type || !strcmp(type, item.type.text)))
			sockets |= item.sockets;
	return sockets;
}

/* Of the sockets in `possible` that have an idle GPU: the one that `index` suggests, or any. */
static void use_gpu(struct node_usage *on_node, uint64_t possible, uint64_t index)
{
	uint32_t *chosen = NULL;
	uint64_t first = 0;

	for (uint32_t socket = 0; socket < on_node->shape->first.sockets; socket++) {
		bool suggested = index >= first && index < first + on_node->socket_gpus[socket];

		if (possible >> socket & 1 && socket_idle_gpus(on_node, socket) &&
		    (suggested || !chosen))
			chosen = &on_node->socket_gpus_used[socket];
		first += on_node->socket_gpus[socket];
	}
	if (chosen)
		++*chosen;
}

struct cores sockets_add(struct node_usage *on_node, struct partition_usage *held,
			 const json_t *hold, const char *node_gres)
{
	const partcap_node *node = &on_node->shape->first;
	const json_t *counts = json_object_get(hold, "cores_by_socket");
	const char *gres = member_text(hold, "gres");
	struct cores cores = {{0}}, idle = on_node->ledger->usable;
	uint64_t with_cores = 0;
	struct gres_item item;

	cores_remove_all(&idle, &on_node->busy);
	for (uint32_t socket = 0; on_node->ledger->knows_cores && socket < node->sockets;
	     socket++) {
		uint16_t count = (uint16_t)json_integer_value(json_array_get(counts, socket));

		cores_take(&cores, &idle, socket * node->cores, (socket + 1) * node->cores, count);
		if (held)
			held->socket_cpus[socket] = clamp_u32(held->socket_cpus[socket] +
							      (uint64_t)count * node->threads);
		with_cores |= (uint64_t)(count > 0) << socket;
	}
	cores_add_all(&on_node->busy, &cores);
	while (gres_list_next(&gres, &item)) {
		uint64_t possible, left = min_of(item.count, on_node->has[PARTCAP_GPUS]);

		if (item.unit != GPU_WHOLE || !on_node->binds_gpus)
			continue;
		possible = sockets_of_type(node_gres, item.type.text);
		if (member_is_true(hold, "enforces_binding") && possible & with_cores)
			possible &= with_cores;
		for (uint64_t index = 0; left; index++) {
			if (index < 64 && !(item.indexes >> index & 1))
				continue;
			use_gpu(on_node, possible, index);
			left--;
		}
	}
	return cores;
}

bool sockets_are_known(const struct node_usage *on_node)
{
	return on_node->ledger->knows_cores && (uint64_t)cores_count(&on_node->busy, 0, MAX_CORES) *
							       on_node->shape->first.threads >=
						       on_node->used[PARTCAP_CPUS];
}

uint64_t socket_cpus(const struct node_usage *on_node, uint32_t socket)
{
	return cpus_on(on_node, &on_node->ledger->usable, socket);
}

uint64_t socket_free_cpus(const struct node_usage *on_node, uint32_t socket, bool after_preemption)
{
	return socket_cpus(on_node, socket) -
	       cpus_on(on_node, after_preemption ? &on_node->kept_busy : &on_node->busy, socket);
}

uint64_t socket_idle_gpus(const struct node_usage *on_node, uint32_t socket)
{
	return minus(on_node->socket_gpus[socket], on_node->socket_gpus_used[socket]);
}

uint64_t socket_gpu_need(const struct node_usage *on_node, uint32_t socket)
{
	return max_of(min_of(on_node->gpu_needs[PARTCAP_CPUS],
			     div_down(socket_cpus(on_node, socket), on_node->socket_gpus[socket])),
		      1);
}

uint64_t socket_stranded_gpus(const struct node_usage *on_node, uint32_t socket)
{
	if (!cpus_on(on_node, &on_node->kept_busy, socket))
		return 0;
	return minus(socket_idle_gpus(on_node, socket),
		     socket_free_cpus(on_node, socket, true) / socket_gpu_need(on_node, socket));
}

uint64_t node_restricted_cpus(const struct node_usage *on_node)
{
	const struct shape *shape = on_node->shape;

	/* Without Cores= in gres.conf the setting does nothing. */
	if (!strstr(shape->first.gres, "(S:"))
		return 0;
	return times(times(shape->first.restricted_cores_per_gpu, shape->first.threads),
		     shape->gpus);
}
