/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Through a mask, cons_tres must see as much room as the share has: no more, and no less. */
#include "random.h"
#include "schedule.h"
#include "schedule/mask.h"
#include "schedule/sockets.h"

#define SHARE "'cpus': 152, 'memory': '608G', 'gpus': 2"
#define MAX_JOBS 12

static const struct cores no_cores;

static struct ledger_node *open_node(uint32_t sockets, bool binds_gpus)
{
	struct ledger_node *node = &ledger_open(SHARE, sockets)->nodes[0];
	struct cores all = cores_from(0, NODE_CORES);
	uint32_t weight = binds_gpus;

	sockets_describe(node, &all, (uint32_t[]){weight, weight, weight, weight});
	return node;
}

static struct mask open_mask(struct ledger_node *node, bool empty)
{
	return mask_open(node, ledger_find_side(node, alloc_make("cpu", 0, 0, 0, 0).standing.share),
			 empty);
}

/* Jobs of both sides on scattered cores. The other side may hold more than the share leaves. */
static void fill(struct ledger_node *node, bool jobs_end)
{
	struct cores busy = {{0}};
	uint64_t memory = NODE_MEMORY, gpus = 0;

	for (uint64_t left = pick(MAX_JOBS); left; left--) {
		struct node_alloc alloc =
			alloc_make(pick(2) ? "cpu" : "gpu", 0, 0, pick(memory / 2 + 1),
				   (1ULL << pick(2ULL * NODE_GPUS)) & 15 & ~gpus);

		for (uint64_t tries = 1 + pick(40); tries; tries--)
			cores_add(&alloc.cores, (uint32_t)pick(NODE_CORES));
		cores_remove_all(&alloc.cores, &busy);
		alloc.amounts[PARTCAP_CPUS] = 2ULL * cores_count(&alloc.cores, 0, NODE_CORES);
		alloc.job_id = (uint32_t)node->alloc_count;
		alloc.release = jobs_end ? (int64_t)pick(6) : 0;
		if (ledger_excess(node, alloc.standing.share, &alloc) != PARTCAP_RESOURCES ||
		    !sockets_allow(node, &alloc))
			continue;
		ck_assert(ledger_add(node, &alloc));
		cores_add_all(&busy, &alloc.cores);
		memory -= alloc.amounts[PARTCAP_MEMORY];
		gpus |= alloc.gpus;
	}
}

static void note_freed(const struct node_alloc *alloc, uint64_t memory, void *freed)
{
	((uint64_t *)freed)[alloc->job_id] = memory;
}

/* What cons_tres takes for free through a mask. */
struct seen {
	struct cores cores;
	uint64_t memory, gpus;
};

/* Once the first `ended` jobs are gone. */
static struct seen look(const struct mask *mask, enum core_choice choice, size_t ended)
{
	const struct ledger_node *node = mask->node;
	struct seen seen = {.memory = NODE_MEMORY - mask_amount(mask, PARTCAP_MEMORY),
			    .gpus = mask_gpus(mask, &(struct gpu_want){15, 1}, 1)};
	uint64_t freed[MAX_JOBS];

	ck_assert(mask_cores(mask, choice, false, &no_cores, &seen.cores));
	for (size_t i = 0; i < node->alloc_count; i++)
		freed[node->allocs[i].job_id] = node->allocs[i].amounts[PARTCAP_MEMORY];
	mask_freed_memory(mask, note_freed, freed);
	for (size_t i = 0; i < node->alloc_count; i++) {
		const struct node_alloc *alloc = &node->allocs[i];

		seen.memory -= alloc->amounts[PARTCAP_MEMORY];
		if (i < ended) {
			seen.memory += freed[alloc->job_id];
		} else {
			cores_remove_all(&seen.cores, &alloc->cores);
			seen.gpus &= ~alloc->gpus;
		}
	}
	return seen;
}

/* The smaller of what the share and the node have left. */
static uint64_t room(const struct mask *mask, partcap_resource resource, size_t ended)
{
	uint64_t of_share = ledger_limit(mask->node, mask->side->side, resource),
		 of_node = shape_has(mask->node->shape).of[resource];

	for (size_t i = ended; i < mask->node->alloc_count; i++) {
		const struct node_alloc *alloc = &mask->node->allocs[i];

		of_node -= alloc->amounts[resource];
		of_share -= alloc_counts_in(alloc, mask->side->side) ? alloc->amounts[resource] : 0;
	}
	return min_of(of_share, of_node);
}

static void check_room(const struct mask *mask, enum core_choice choice, size_t ended)
{
	struct seen seen = look(mask, choice, ended);

	ck_assert_uint_eq(2ULL * cores_count(&seen.cores, 0, MAX_CORES),
			  room(mask, PARTCAP_CPUS, ended));
	ck_assert_uint_eq(seen.memory, room(mask, PARTCAP_MEMORY, ended));
	ck_assert_uint_eq(__builtin_popcountll(seen.gpus), room(mask, PARTCAP_GPUS, ended));
}

START_TEST(a_mask_shows_the_room_now_and_after_each_end)
{
	int ends = 0;

	random_start(_i);
	for (int turn = 0; turn < 300; turn++) {
		struct ledger_node *node = open_node(1 + (uint32_t)_i, false);
		enum core_choice choice = pick(2) ? CORES_PACKED : CORES_BESIDE_GPUS;
		struct mask mask;

		fill(node, turn % 2);
		mask = open_mask(node, false);
		check_room(&mask, choice, 0);
		for (size_t i = 0; i < node->alloc_count && node->allocs[i].release; i++, ends++) {
			ck_assert(!i || node->allocs[i - 1].release <= node->allocs[i].release);
			check_room(&mask, choice, i + 1);
		}
	}
	ck_assert_int_gt(ends, 300);
}
END_TEST

START_TEST(a_job_on_all_shown_cores_leaves_those_beside_the_gpus)
{
	random_start(_i);
	for (int turn = 0; turn < 300; turn++) {
		struct ledger_node *node = open_node(2 + (uint32_t)_i, true);
		struct node_alloc alloc = alloc_make("cpu", 0, 0, 0, 0);
		struct mask mask;

		fill(node, false);
		mask = open_mask(node, false);
		alloc.cores = look(&mask, CORES_BESIDE_GPUS, 0).cores;
		alloc.amounts[PARTCAP_CPUS] = 2ULL * cores_count(&alloc.cores, 0, MAX_CORES);
		ck_assert(node->keeps_cores && sockets_allow(node, &alloc));
		ck_assert_int_eq(ledger_excess(node, alloc.standing.share, &alloc),
				 PARTCAP_RESOURCES);
	}
}
END_TEST

START_TEST(an_idle_node_shows_the_whole_share)
{
	struct ledger_node *node = open_node(2, true);
	struct node_alloc running = alloc_make("cpu", 0, 30, GB(500), 3);
	struct cores shown, reserved = cores_from(0, 8);
	struct mask mask;

	ck_assert(ledger_add(node, &running));
	mask = open_mask(node, true);
	ck_assert_uint_eq(mask_amount(&mask, PARTCAP_MEMORY), NODE_MEMORY - GB(608));
	ck_assert_uint_eq(mask_amount(&mask, PARTCAP_GPUS), 2);
	ck_assert(mask_cores(&mask, CORES_BESIDE_GPUS, false, &no_cores, &shown));
	ck_assert(cores_count(&shown, 0, 48) == 38 && cores_count(&shown, 48, 96) == 38);
	ck_assert(mask_cores(&mask, CORES_PACKED, false, &no_cores, &shown));
	ck_assert(cores_count(&shown, 0, 48) == 48 && cores_count(&shown, 48, 96) == 28);
	ck_assert(mask_cores(&mask, CORES_BESIDE_GPUS, false, &reserved, &shown));
	ck_assert(cores_count(&shown, 0, 8) == 0 && cores_count(&shown, 0, 96) == 76);
	ck_assert(!mask_cores(&mask, CORES_ALL, false, &no_cores, &shown));
}
END_TEST

START_TEST(the_gpus_that_a_job_wants_are_shown_first)
{
	struct ledger_node *node = open_node(2, true);
	struct node_alloc shards = alloc_make("cpu", 0, 1, 1, 0);
	struct mask mask = open_mask(node, false);

	ck_assert_uint_eq(mask_gpus(&mask, &(struct gpu_want){12, 2}, 1), 12);
	ck_assert_uint_eq(mask_gpus(&mask, (struct gpu_want[]){{3, 1}, {12, 1}}, 2), 5);
	shards.shared_gpus = 8;
	ck_assert(ledger_add(node, &shards));
	mask = open_mask(node, false);
	ck_assert_uint_eq(mask_gpus(&mask, &(struct gpu_want){15, 2}, 1), 9);
}
END_TEST

TEST_SUITE(mask)
{
	tcase_add_checked_fixture(tests, NULL, ledger_close);
	tcase_add_loop_test(tests, a_mask_shows_the_room_now_and_after_each_end, 0, 4);
	tcase_add_loop_test(tests, a_job_on_all_shown_cores_leaves_those_beside_the_gpus, 0, 3);
	tcase_add_test(tests, an_idle_node_shows_the_whole_share);
	tcase_add_test(tests, the_gpus_that_a_job_wants_are_shown_first);
}
