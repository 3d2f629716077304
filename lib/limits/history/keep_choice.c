/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "history/keep_choice.h"

#include "base/arith.h"
#include "site/allowance.h"

/* Where nothing says what a GPU needs: so many cores, but a quarter of the node for CPU jobs. */
#define GUESSED_CORES 8
#define LEFT_BY_GUESS 4
/* Above this, memory is written in whole gigabytes. */
#define ROUNDED_MB 8192

/* What the settings say of one GPU, over all shapes that have it. 0 is nothing. */
struct keep_hints {
	uint64_t from[KEEP_SOURCES];
	uint64_t most; /* on the roomiest shape */
};

static uint64_t part_for(const struct shape *shape, uint64_t amount, struct slice type)
{
	return div_down(times(amount, slices_of(type)), shape_kept(shape, MIG_SLICES));
}

uint64_t shape_even_part(const struct shape *shape, partcap_resource resource)
{
	return part_for(shape, shape_has(shape).of[resource], slice_of(NULL));
}

bool site_counts_memory(const partcap_site *site)
{
	for (size_t i = 0; i < site->partition_count; i++)
		if (site->partitions[i].largest_gpus &&
		    site->partitions[i].defaults.memory_untracked)
			return false;
	/* RealMemory is 1 unless slurm.conf gives it. */
	for (size_t i = 0; i < site->cluster->shape_count; i++)
		if (site->cluster->shapes[i].gpus && site->cluster->shapes[i].first.memory > 1)
			return true;
	return false;
}

/* What a job holds that asks for one GPU and nothing else; 0 for all of a node's memory. */
static uint64_t default_job(const partcap_defaults *defaults, const struct shape *shape,
			    partcap_resource resource)
{
	uint64_t cpus = round_up(or_else(defaults->cpus_per_gpu, 1), shape->first.threads);
	/* Without a default, Slurm gives a job its limit. */
	const partcap_memory *memory =
		defaults->default_memory.mb ? &defaults->default_memory : &defaults->max_memory;

	if (resource == PARTCAP_CPUS)
		return cpus;
	return or_else(defaults->memory_per_gpu,
		       times(memory->mb, memory->kind == PARTCAP_MEMORY_PER_CPU ? cpus : 1));
}

static void hint_at_least(struct keep_hints *hints, enum keep_source source, uint64_t amount)
{
	hints->from[source] = max_of(hints->from[source], amount);
}

static void hint_at_most(struct keep_hints *hints, enum keep_source source, uint64_t amount)
{
	hints->from[source] = min_of(or_else(hints->from[source], amount), amount);
}

/* A default that the node cannot give to each of its GPUs says nothing of the keep. */
static void add_defaults(struct keep_hints *hints, const struct keep_question *question,
			 const struct shape *shape, partcap_resource resource)
{
	const partcap_site *site = question->site;
	uint64_t even = part_for(shape, shape_has(shape).of[resource], question->type);

	for (const struct partition *partition = site->partitions;
	     partition < site->partitions + site->partition_count; partition++) {
		const partcap_defaults *defaults = &partition->defaults;
		uint64_t held = default_job(defaults, shape, resource);

		for (size_t i = 0; i < partition->group_count; i++) {
			if (partition->groups[i].shape != shape || partition->conf->closed ||
			    held > even)
				continue;
			hint_at_least(hints, KEEP_RAISED_TO_DEFAULT_JOB, held);
			if (resource == PARTCAP_CPUS ? defaults->cpus_per_gpu
						     : defaults->memory_per_gpu)
				hint_at_least(hints, KEEP_FROM_DEFAULT, held);
		}
	}
}

/* `cpus` is the keep of CPUs, once that is chosen. */
static void add_shape(struct keep_hints *hints, const struct keep_question *question, size_t index,
		      partcap_resource resource, uint64_t cpus)
{
	const struct shape *shape = &question->site->cluster->shapes[index];
	uint64_t has = shape_has(shape).of[resource], core = shape->first.threads;
	uint64_t cap = question->caps[index].of[resource];
	uint64_t guess = div_down(times(has, cpus), shape->first.cpus);

	if (cap && cap < has)
		hint_at_most(hints, KEEP_FROM_CAP, part_for(shape, has - cap, question->type));
	add_defaults(hints, question, shape, resource);
	if (resource == PARTCAP_CPUS) {
		uint64_t restricted = core * shape->first.restricted_cores_per_gpu;

		hint_at_least(hints, KEEP_FROM_RESTRICTED, restricted);
		hint_at_least(hints, KEEP_RAISED_TO_RESTRICTED, restricted);
		guess = min_of(GUESSED_CORES * core * slices_of(question->type) / MIG_SLICES,
			       part_for(shape, has - has / LEFT_BY_GUESS, question->type));
		guess = max_of(guess - guess % core, core);
	} else if (guess > ROUNDED_MB) {
		guess -= guess % 1024;
	}
	hint_at_most(hints, KEEP_GUESSED, max_of(guess, 1));
}

static uint64_t for_type(uint64_t per_card, struct slice type)
{
	return div_up(times(per_card, slices_of(type)), MIG_SLICES);
}

static uint64_t from_jobs(const struct keep_question *question, partcap_resource resource)
{
	uint64_t keep = question->own ? sizing_keep(question->own, resource) : 0;

	if (!keep && question->all)
		keep = for_type(sizing_keep(question->all, resource), question->type);
	return resource == PARTCAP_MEMORY && keep > ROUNDED_MB ? round_up(keep, 1024) : keep;
}

static struct keep_hints hints_for(const struct keep_question *question, partcap_resource resource,
				   uint64_t cpus)
{
	const partcap_cluster *cluster = question->site->cluster;
	struct keep_hints hints = {
		.from = {[KEEP_GIVEN] = for_type(question->given[resource], question->type),
			 [KEEP_FROM_JOBS] = from_jobs(question, resource)}};

	for (size_t i = 0; i < cluster->shape_count; i++) {
		const struct shape *shape = &cluster->shapes[i];

		if (!shape_gpu_count(shape, GPU_WHOLE, question->type))
			continue;
		hints.most = max_of(hints.most,
				    part_for(shape, shape_has(shape).of[resource], question->type));
		if (question->type.length || shape == question->shape)
			add_shape(&hints, question, i, resource, cpus);
	}
	return hints;
}

static void choose(struct keep_choice *choice, const struct keep_question *question,
		   partcap_resource resource)
{
	struct keep_hints hints = hints_for(question, resource, choice->amount[PARTCAP_CPUS]);
	enum keep_source source = KEEP_GIVEN;
	uint64_t amount;

	while (source < KEEP_GUESSED && !hints.from[source])
		source++;
	amount = hints.from[source];
	for (enum keep_source least = KEEP_RAISED_TO_RESTRICTED;
	     source != KEEP_GIVEN && least <= KEEP_RAISED_TO_DEFAULT_JOB; least++)
		if (hints.from[least] > amount) {
			source = least;
			amount = hints.from[least];
		}
	if (source != KEEP_GIVEN && amount > hints.most) {
		source = KEEP_LOWERED_TO_NODE;
		amount = max_of(hints.most, 1);
	}
	choice->amount[resource] = amount;
	choice->source[resource] = source;
}

struct keep_choice keep_choose(const struct keep_question *question)
{
	struct keep_choice choice = {0};

	choose(&choice, question, PARTCAP_CPUS);
	if (site_counts_memory(question->site))
		choose(&choice, question, PARTCAP_MEMORY);
	return choice;
}
