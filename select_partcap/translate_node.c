/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads the cores of a node, and where its GPUs are. */
#include "translate.h"

#include "schedule/sockets.h"

/* Each count of sockets up to 8 divides it. */
#define GPU_WEIGHT 840

/* A bit for each socket that a GRES entry is bound to; 0 if it has none. */
static uint64_t sockets_of(const node_record_t *node, const gres_node_state_t *has, int entry)
{
	bitstr_t *cores = has->topo_core_bitmap ? has->topo_core_bitmap[entry] : NULL;
	uint64_t sockets = 0;

	for (int socket = 0; cores && bit_size(cores) == node->tot_cores &&
			     socket < MIN(node->tot_sockets, MAX_SOCKETS);
	     socket++)
		if (bit_set_count_range(cores, socket * node->cores, (socket + 1) * node->cores))
			sockets |= (uint64_t)1 << socket;
	return sockets;
}

static int is_gpu(void *item, void *unused)
{
	(void)unused;
	return gres_is_gpu(item);
}

void translate_node(const node_record_t *record, struct ledger_node *node)
{
	const gres_state_t *gres =
		record->gres_list ? list_find_first(record->gres_list, is_gpu, NULL) : NULL;
	const gres_node_state_t *gpus = gres ? gres->gres_data : NULL;
	const partcap_node *shape = &node->shape->first;
	uint32_t weights[MAX_SOCKETS] = {0};
	struct cores usable = {{0}};

	if (record->tot_cores > MAX_CORES || shape->sockets > MAX_SOCKETS ||
	    shape->sockets * shape->cores != record->tot_cores)
		return;
	if (record->node_spec_bitmap)
		usable = translate_cores(record->node_spec_bitmap, 0, record->tot_cores);
	for (uint32_t word = 0; !record->node_spec_bitmap && word * 64 < record->tot_cores; word++)
		usable.words[word] = cores_range_bits(word, 0, record->tot_cores);
	for (int entry = 0; gpus && entry < gpus->topo_cnt; entry++) {
		uint64_t sockets = sockets_of(record, gpus, entry);
		uint64_t count = (uint64_t)__builtin_popcountll(sockets);

		for (uint32_t socket = 0; count < shape->sockets && socket < shape->sockets;
		     socket++)
			if (sockets >> socket & 1)
				weights[socket] += clamp_u32(gpus->topo_gres_cnt_avail[entry] *
							     GPU_WEIGHT / count);
	}
	sockets_describe(node, &usable, weights);
}

struct wanting {
	const job_record_t *job;
	const node_record_t *node;
	struct gpu_want *wants;
	size_t count;
};

static void add_want(struct wanting *wanting, uint64_t devices, uint64_t count)
{
	if (devices && wanting->count < MAX_WANTS)
		wanting->wants[wanting->count++] = (struct gpu_want){devices, count};
}

static int is_same_gres(void *item, void *other)
{
	return ((gres_state_t *)item)->plugin_id == ((gres_state_t *)other)->plugin_id;
}

static int add_wants(void *item, void *argument)
{
	gres_state_t *gres = item;
	const gres_job_state_t *asked = gres->gres_data;
	struct wanting *wanting = argument;
	const gres_state_t *found = list_find_first(wanting->node->gres_list, is_same_gres, gres);
	const gres_node_state_t *has = found ? found->gres_data : NULL;
	uint64_t devices = 0, by_socket[MAX_SOCKETS] = {0};

	if (!has || !has->topo_gres_bitmap || (!gres_is_gpu(gres) && !gres_is_part_of_gpu(gres)))
		return 0;
	for (int entry = 0; entry < has->topo_cnt; entry++) {
		uint64_t own = translate_devices(has->topo_gres_bitmap[entry]);
		uint64_t sockets =
			asked->gres_per_socket ? sockets_of(wanting->node, has, entry) : 0;

		if (asked->type_name && asked->type_id != has->topo_type_id[entry])
			continue;
		devices |= own;
		if (sockets)
			by_socket[__builtin_ctzll(sockets)] |= own;
	}
	for (int socket = 0; asked->gres_per_socket && socket < MAX_SOCKETS; socket++)
		add_want(wanting, by_socket[socket], asked->gres_per_socket);
	add_want(wanting, devices,
		 gres_is_gpu(gres) ? max_of(max_of(asked->gres_per_node, asked->gres_per_task), 1)
				   : 1);
	return 0;
}

size_t translate_wants(const job_record_t *job, const node_record_t *node, struct gpu_want *wants)
{
	struct wanting wanting = {job, node, wants, 0};

	if (job->gres_list_req && node->gres_list)
		list_for_each_ro(job->gres_list_req, add_wants, &wanting);
	return wanting.count;
}
