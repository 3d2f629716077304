/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "schedule/mask.h"

#include "schedule/sockets.h"

static bool ends_before(const struct node_alloc *one, const struct node_alloc *other)
{
	return one->release && (!other->release || one->release < other->release);
}

struct mask mask_open(struct ledger_node *node, const struct node_side *side, bool empty)
{
	/* By insertion, since they are mostly in order from the last time. */
	for (size_t i = 1; !empty && i < node->alloc_count; i++) {
		for (struct node_alloc *at = &node->allocs[i];
		     at > node->allocs && ends_before(at, at - 1); at--) {
			struct node_alloc later = at[-1];

			at[-1] = *at;
			*at = later;
		}
	}
	return (struct mask){node, side, empty ? 0 : node->alloc_count};
}

static bool is_own(const struct mask *mask, const struct node_alloc *alloc)
{
	return alloc_counts_in(alloc, mask->side->side);
}

/* The share, less what the side's own jobs hold and will not release. */
static uint64_t room_for(const struct mask *mask, partcap_resource resource)
{
	uint64_t room = ledger_limit(mask->node, mask->side->side, resource);

	for (size_t i = 0; i < mask->alloc_count; i++)
		if (is_own(mask, &mask->node->allocs[i]) && !mask->node->allocs[i].release)
			room = minus(room, mask->node->allocs[i].amounts[resource]);
	return room;
}

/* The choice of the cores to show. */
struct picking {
	const partcap_node *shape;
	struct cores allowed, *visible;
	uint32_t left;
	uint32_t socket_left[MAX_SOCKETS], socket_shown[MAX_SOCKETS];
};

static void pick_on_socket(struct picking *picking, const struct cores *from, uint32_t socket,
			   uint32_t most)
{
	uint32_t each = picking->shape->cores;
	uint32_t taken = cores_take(picking->visible, from, socket * each, (socket + 1) * each,
				    (uint32_t)min_of(most, picking->left));

	picking->left -= taken;
	picking->socket_left[socket] = (uint32_t)minus(picking->socket_left[socket], taken);
	picking->socket_shown[socket] += taken;
}

static void pick_held(struct picking *picking, const struct node_alloc *alloc, bool within_sockets)
{
	struct cores from;

	if (!picking->left)
		return;
	from = alloc->cores;
	cores_keep_only(&from, &picking->allowed);
	for (uint32_t socket = 0; socket < picking->shape->sockets; socket++)
		pick_on_socket(picking, &from, socket,
			       within_sockets ? picking->socket_left[socket] : MAX_CORES);
}

/* Evenly: the socket that shows the fewest. Packed: the one that can show the most. */
static uint32_t next_socket(const struct picking *picking, const uint32_t *spare,
			    const uint32_t *planned, bool packed)
{
	uint32_t best = MAX_SOCKETS, best_rank = 0;

	for (uint32_t socket = 0; socket < picking->shape->sockets; socket++) {
		uint32_t rank =
			packed ? picking->socket_shown[socket] + spare[socket]
			       : MAX_CORES - picking->socket_shown[socket] - planned[socket];

		if (planned[socket] < spare[socket] && rank > best_rank) {
			best = socket;
			best_rank = rank;
		}
	}
	return best;
}

static void pick_free(struct picking *picking, const struct cores *free_cores, bool packed)
{
	uint32_t sockets = picking->shape->sockets, each = picking->shape->cores;
	uint32_t spare[MAX_SOCKETS], planned[MAX_SOCKETS];

	for (uint32_t socket = 0; socket < sockets; socket++) {
		spare[socket] = (uint32_t)min_of(
			cores_count(free_cores, socket * each, (socket + 1) * each),
			picking->socket_left[socket]);
		planned[socket] = 0;
	}
	for (uint32_t left = picking->left, step; left; left -= step) {
		uint32_t socket = next_socket(picking, spare, planned, packed);

		if (socket == MAX_SOCKETS)
			break;
		step = (uint32_t)min_of(packed ? left : div_up(left, times(2, sockets)),
					spare[socket] - planned[socket]);
		planned[socket] += step;
	}
	for (uint32_t socket = 0; socket < sockets; socket++)
		pick_on_socket(picking, free_cores, socket, planned[socket]);
}

static void limit_sockets(struct picking *picking, const struct mask *mask, bool keeps_cores)
{
	struct cores held = {{0}};

	if (keeps_cores && mask->alloc_count)
		held = sockets_cpu_job_cores(mask->node, true);
	for (uint32_t socket = 0; socket < picking->shape->sockets; socket++) {
		picking->socket_left[socket] =
			keeps_cores ? sockets_room(mask->node, &held, socket) : MAX_CORES;
		picking->socket_shown[socket] = 0;
	}
}

bool mask_cores(const struct mask *mask, enum core_choice choice, bool wants_gpus,
		const struct cores *excluded, struct cores *visible)
{
	const struct ledger_node *node = mask->node;
	const struct node_alloc *allocs = node->allocs;
	struct picking picking;
	struct cores free_cores;

	if (choice == CORES_ALL || !node->knows_cores ||
	    !ledger_caps(node, mask->side->side, PARTCAP_CPUS))
		return false;
	*visible = (struct cores){{0}};
	picking.shape = &node->shape->first;
	picking.visible = visible;
	picking.allowed = node->usable;
	cores_remove_all(&picking.allowed, excluded);
	picking.left = (uint32_t)(room_for(mask, PARTCAP_CPUS) / picking.shape->threads);
	limit_sockets(&picking, mask,
		      choice == CORES_BESIDE_GPUS && node->keeps_cores && !wants_gpus &&
			      mask->side->exact && mask->side->for_cpu_jobs);
	free_cores = picking.allowed;
	/* The last to end first: where the side is past its share, the first to end make no room.
	 */
	for (size_t i = mask->alloc_count; i--;) {
		cores_remove_all(&free_cores, &allocs[i].cores);
		if (is_own(mask, &allocs[i]) && allocs[i].release)
			pick_held(&picking, &allocs[i], false);
	}
	pick_free(&picking, &free_cores, choice == CORES_PACKED);
	/* Then those that come free first. The rest serve only jobs that can run on busy cores. */
	for (size_t i = 0; i < mask->alloc_count; i++)
		pick_held(&picking, &allocs[i], true);
	return true;
}

/* Shows the lowest of `from` until `wanted` of those are shown, or the room is used up. */
static void pick_gpus(uint64_t *visible, uint64_t *left, uint64_t from, uint64_t wanted)
{
	for (from &= ~*visible; from && *left && wanted; from &= from - 1, --*left, wanted--)
		*visible |= from & ~(from - 1);
}

static uint64_t count_bits(uint64_t bits)
{
	return (uint64_t)__builtin_popcountll(bits);
}

uint64_t mask_gpus(const struct mask *mask, const struct gpu_want *wants, size_t want_count)
{
	const struct node_alloc *allocs = mask->node->allocs;
	uint64_t visible = 0, busy = 0, any = 0, left;

	for (size_t i = 0; i < want_count; i++)
		any |= wants[i].devices;
	/* More shards of a GPU that the side already has cost it nothing. */
	for (size_t i = 0; i < mask->alloc_count; i++) {
		busy |= allocs[i].gpus | allocs[i].shared_gpus;
		if (is_own(mask, &allocs[i]) && !allocs[i].release)
			visible |= allocs[i].shared_gpus;
	}
	left = minus(room_for(mask, PARTCAP_GPUS), count_bits(visible));
	for (size_t i = mask->alloc_count; i--;)
		if (is_own(mask, &allocs[i]) && allocs[i].release)
			pick_gpus(&visible, &left, allocs[i].gpus | allocs[i].shared_gpus,
				  UINT64_MAX);
	for (size_t i = 0; i < want_count; i++)
		pick_gpus(&visible, &left, wants[i].devices & ~busy,
			  minus(wants[i].count, count_bits(visible & wants[i].devices)));
	pick_gpus(&visible, &left, any & ~busy, UINT64_MAX);
	for (size_t i = 0; i < mask->alloc_count; i++)
		pick_gpus(&visible, &left, any & (allocs[i].gpus | allocs[i].shared_gpus),
			  UINT64_MAX);
	return visible;
}

static uint64_t held_by_others(const struct mask *mask, partcap_resource resource)
{
	uint64_t held = 0;

	for (size_t i = 0; i < mask->alloc_count; i++)
		if (!is_own(mask, &mask->node->allocs[i]))
			held = plus(held, mask->node->allocs[i].amounts[resource]);
	return held;
}

static uint64_t beyond_share(const struct mask *mask, partcap_resource resource)
{
	return minus(shape_has(mask->node->shape).of[resource],
		     ledger_limit(mask->node, mask->side->side, resource));
}

uint64_t mask_amount(const struct mask *mask, partcap_resource resource)
{
	return minus(beyond_share(mask, resource), held_by_others(mask, resource));
}

void mask_freed_memory(const struct mask *mask, mask_frees_fn *set, void *context)
{
	uint64_t excess =
		minus(held_by_others(mask, PARTCAP_MEMORY), beyond_share(mask, PARTCAP_MEMORY));

	for (size_t i = 0; i < mask->alloc_count; i++) {
		const struct node_alloc *alloc = &mask->node->allocs[i];
		uint64_t frees = min_of(alloc->amounts[PARTCAP_MEMORY], excess);

		if (is_own(mask, alloc) || !alloc->release)
			continue;
		excess -= frees;
		if (frees < alloc->amounts[PARTCAP_MEMORY])
			set(alloc, frees, context);
	}
}
