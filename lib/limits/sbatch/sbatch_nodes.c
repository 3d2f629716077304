/* SPDX-License-Identifier: GPL-2.0-or-later */
/* --nodes and --nodelist. */
#include <ctype.h>
#include <string.h>

#include "base/arith.h"
#include "base/size.h"
#include "sbatch/sbatch.h"
#include "syntax/hostlist.h"
#include "syntax/release.h"

#define RELEASE_KEEPS_ORDER 2311

bool sbatch_next_number(const char **at, uint64_t *count)
{
	if (!digits_parse(at, *at + strlen(*at), count))
		return false;
	if (tolower((unsigned char)**at) == 'k' || tolower((unsigned char)**at) == 'm')
		*count = times(*count, tolower((unsigned char)*(*at)++) == 'k' ? 1 << 10 : 1 << 20);
	return *count < INT32_MAX;
}

/* 2, 2-4, or a list of the counts that will do: 1,2,4 or 2-8:2. */
bool sbatch_read_nodes(const struct sbatch_values *values, partcap_request *request,
		       partcap_error *error)
{
	const char *at = values->of[OPT_NODES];
	uint64_t least = UINT64_MAX, most = 0, first = 0, last = 0, step;
	bool good = true;

	if (!at)
		return true;
	if (strpbrk(at, ",:"))
		request->flags |= PARTCAP_NODE_STEPS;
	do {
		step = 1;
		good = sbatch_next_number(&at, &first);
		last = first;
		if (good && *at == '-' && at++)
			good = sbatch_next_number(&at, &last) && last >= first;
		if (good && *at == ':' && at++)
			good = sbatch_next_number(&at, &step) && step;
		least = min_of(least, first);
		most = max_of(most, good ? last - (last - first) % step : 0);
	} while (good && *at == ',' && at++);
	request->min_nodes = clamp_u32(least);
	request->max_nodes = clamp_u32(most);
	return (good && !*at) ||
	       sbatch_refuse_value(values, OPT_NODES, "a count or a range such as 2-4", error);
}

struct names {
	char **all;
	size_t count;
	bool failed; /* memory ran out */
};

static bool add_name(const char *name, void *context)
{
	struct names *names = context;
	char **all = array_grow(names->all, names->count, sizeof(*all));

	if (all) {
		names->all = all;
		all[names->count] = strdup(name);
	}
	names->failed = !all || !all[names->count];
	return !names->failed && ++names->count;
}

static int by_name(const void *left, const void *right)
{
	return strverscmp(*(char *const *)left, *(char *const *)right);
}

/* Returns how many names it wrote. */
static uint64_t fold(const struct names *names, bool with_repeats, struct text *text)
{
	struct hostlist_writer writer = {.text = text};
	uint64_t written = 0;

	for (size_t i = 0; i < names->count; i++) {
		if (i && !with_repeats && !strcmp(names->all[i - 1], names->all[i]))
			continue;
		hostlist_write(&writer, names->all[i]);
		written++;
	}
	hostlist_finish(&writer);
	return written;
}

/* Before 23.02 sbatch cuts the sorted list down to a node for each task. */
static void keep_first(struct names *names, uint64_t most)
{
	size_t kept = 0;

	for (uint64_t distinct = 0; kept < names->count; kept++)
		if ((!kept || strcmp(names->all[kept], names->all[kept - 1]) != 0) &&
		    distinct++ == most)
			break;
	while (names->count > kept)
		free(names->all[--names->count]);
}

bool sbatch_read_node_list(const struct sbatch_values *values, uint32_t release,
			   struct sbatch_component *component, uint64_t *count,
			   partcap_error *error)
{
	const char *list = values->of[OPT_NODELIST];
	struct text folded = text_open(component->nodes, sizeof(component->nodes));
	bool in_order =
		release >= RELEASE_KEEPS_ORDER && component->request.flags & PARTCAP_ARBITRARY;
	struct names names = {0};
	bool good;

	if (values->of[OPT_NODEFILE] || (list && strchr(list, '/')))
		return error_set(error,
				 "nodes from a file are not read; name them with --nodelist");
	if (!list)
		return true;
	good = hostlist_each(list, add_name, &names);
	/* sbatch sorts the list and drops repeats, unless it places the tasks. */
	if (in_order)
		fold(&names, true, &folded);
	if (names.count)
		qsort(names.all, names.count, sizeof(*names.all), by_name);
	/* sbatch checks a plane against the whole list. */
	*count = fold(&names, false, &(struct text){0});
	if (release < RELEASE_NODELIST_CHOOSES && !(component->request.flags & PARTCAP_ARBITRARY))
		keep_first(&names, or_else(component->request.tasks, UINT64_MAX));
	if (!in_order)
		fold(&names, false, &folded);
	component->request.nodes = folded.cut ? list : component->nodes;
	while (names.count)
		free(names.all[--names.count]);
	free(names.all);
	if (names.failed)
		return error_set(error, "out of memory");
	return good || error_set(error, "--nodelist=%s: %s", word_safe(slice_of(list)).text,
				 hostlist_fault(list));
}
