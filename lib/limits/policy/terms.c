/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "policy/terms.h"

#include <string.h>

#include "base/arith.h"

const char *const share_keys[] = {"cpus", "memory", "gpus", NULL};

static void gpu_amounts_merge(struct gpu_amounts *amounts, const struct gpu_amounts *over)
{
	for (int r = 0; r < PARTCAP_GPUS; r++)
		amounts->of[r] = or_else(over->of[r], amounts->of[r]);
}

static size_t type_index(const struct terms *terms, const char *type)
{
	size_t i = 0;

	while (i < terms->type_count && strcmp(terms->types[i].type, type) != 0)
		i++;
	return i;
}

void terms_merge(struct terms *terms, const struct terms *over)
{
	for (int r = 0; r < PARTCAP_RESOURCES; r++)
		if (over->share[r].kind)
			terms->share[r] = over->share[r];
	gpu_amounts_merge(&terms->allowance, &over->allowance);
	gpu_amounts_merge(&terms->gpu_default, &over->gpu_default);
	for (size_t i = 0; i < over->type_count; i++) {
		size_t at = type_index(terms, over->types[i].type);

		if (at < terms->type_count)
			gpu_amounts_merge(&terms->types[at].amounts, &over->types[i].amounts);
		else if (at < MAX_GPU_TYPES)
			terms->types[terms->type_count++] = over->types[i];
	}
}

const char *terms_clash(const struct terms *a, const struct terms *b)
{
	static const char *const shares[] = {"share.cpus", "share.memory", "share.gpus"};
	static const char *const allowances[] = {"per_gpu.cpus", "per_gpu.memory"};
	static const char *const keeps[] = {"keep_per_gpu.cpus", "keep_per_gpu.memory"};

	for (int r = 0; r < PARTCAP_RESOURCES; r++)
		if (a->share[r].kind && b->share[r].kind)
			return shares[r];
	for (int r = 0; r < PARTCAP_GPUS; r++) {
		if (a->keep.of[r] && b->keep.of[r])
			return keeps[r];
		if (a->allowance.of[r] && b->allowance.of[r])
			return allowances[r];
		if (a->gpu_default.of[r] && b->gpu_default.of[r])
			return "per_gpu.default";
	}
	for (size_t i = 0; i < a->type_count; i++)
		if (type_index(b, a->types[i].type) < b->type_count)
			return "per_gpu.types";
	return NULL;
}

bool terms_have_share(const struct terms *terms)
{
	return terms->share[PARTCAP_CPUS].kind || terms->share[PARTCAP_MEMORY].kind ||
	       terms->share[PARTCAP_GPUS].kind;
}

bool terms_have_keep(const struct terms *terms)
{
	return terms->keep.of[PARTCAP_CPUS] || terms->keep.of[PARTCAP_MEMORY];
}

bool terms_have_allowance(const struct terms *terms)
{
	return terms->allowance.of[PARTCAP_CPUS] || terms->allowance.of[PARTCAP_MEMORY] ||
	       terms->type_count || terms->gpu_default.of[PARTCAP_CPUS] ||
	       terms->gpu_default.of[PARTCAP_MEMORY];
}

static struct word exact(partcap_resource resource, uint64_t amount)
{
	return resource == PARTCAP_MEMORY ? word_size(amount) : word_amount(resource, amount);
}

static void describe_gpu_amounts(const struct gpu_amounts *amounts, const char *lead,
				 const char *type, struct text *text)
{
	bool first = true;

	for (partcap_resource r = 0; r < PARTCAP_GPUS; r++) {
		if (!amounts->of[r])
			continue;
		if (first)
			text_add(text, "; %s%s ", lead, word_safe(slice_of(type)).text);
		text_add(text, "%s%s", first ? "" : ", ", exact(r, amounts->of[r]).text);
		first = false;
	}
}

void terms_describe(const struct terms *terms, struct text *text)
{
	const char *lead = "; share ";

	for (partcap_resource r = 0; r < PARTCAP_RESOURCES; r++) {
		const struct limit *limit = &terms->share[r];

		if (limit->kind == LIMIT_PERCENT)
			text_add(text, "%s%g%% of %s", lead, (double)limit->value / 100,
				 share_keys[r]);
		else if (limit->kind == LIMIT_KEEP)
			text_add(text, "%sall but %s a GPU", lead, exact(r, limit->value).text);
		else if (limit->kind)
			text_add(text, "%s%s", lead, exact(r, limit->value).text);
		lead = limit->kind ? ", " : lead;
	}
	describe_gpu_amounts(&terms->keep, "each GPU keeps", NULL, text);
	describe_gpu_amounts(&terms->allowance, "each GPU allows", NULL, text);
	describe_gpu_amounts(&terms->gpu_default, "each GPU brings by default", NULL, text);
	for (size_t i = 0; i < terms->type_count; i++)
		describe_gpu_amounts(&terms->types[i].amounts, "each ", terms->types[i].type, text);
}
