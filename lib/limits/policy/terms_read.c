/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads shares, allowances and overrides. */
#include <string.h>

#include "base/arith.h"
#include "base/size.h"
#include "policy/terms.h"
#include "syntax/hostlist.h"

#define MAX_COUNT 65533
/* A keep of less than this, written with no unit, is more likely meant in gigabytes. */
#define LEAST_PLAIN_KEEP 1000

static bool read_amount(const struct json_cursor *cursor, partcap_resource resource,
			uint64_t *value)
{
	if (resource == PARTCAP_MEMORY)
		return cursor_size(cursor, value);
	return cursor_count(cursor, resource == PARTCAP_CPUS, MAX_COUNT, value);
}

static bool read_limit(const struct json_cursor *cursor, partcap_resource resource,
		       struct limit *limit)
{
	const char *text = json_string_value(cursor->value);

	if (!cursor->value)
		return true;
	limit->kind = text && strchr(text, '%') ? LIMIT_PERCENT : LIMIT_ABSOLUTE;
	if (limit->kind == LIMIT_ABSOLUTE)
		return read_amount(cursor, resource, &limit->value);
	if (percent_parse(text, &limit->value) && limit->value <= WHOLE_PERCENT &&
	    (limit->value || resource == PARTCAP_GPUS))
		return true;
	return cursor_expected(cursor, "a percentage above 0 and up to 100, such as \"75%\"");
}

static bool read_gpu_values(const struct json_cursor *object, struct gpu_amounts *amounts)
{
	for (partcap_resource r = 0; r < PARTCAP_GPUS; r++) {
		struct json_cursor cursor = cursor_member(object, share_keys[r]);

		if (!read_amount(&cursor, r, &amounts->of[r]))
			return false;
	}
	return true;
}

static bool read_gpu_amounts(const struct json_cursor *object, struct gpu_amounts *amounts)
{
	static const char *const keys[] = {"cpus", "memory", NULL};

	return cursor_object(object, keys) && read_gpu_values(object, amounts);
}

static bool read_share(const struct json_cursor *object, struct limit *share)
{
	static const char *const keys[] = {"cpus", "memory", "gpus", "keep_per_gpu", NULL};
	struct json_cursor keep = cursor_member(object, "keep_per_gpu");
	struct gpu_amounts kept = {0};

	if (!cursor_object(object, keys) || !read_gpu_amounts(&keep, &kept))
		return false;
	for (partcap_resource r = 0; r < PARTCAP_RESOURCES; r++) {
		struct json_cursor cursor = cursor_member(object, share_keys[r]);

		if (!read_limit(&cursor, r, &share[r]))
			return false;
		if (r == PARTCAP_GPUS || !kept.of[r])
			continue;
		if (share[r].kind)
			return cursor_fail(&cursor, "contradicts %s.%s; give one of the two",
					   cursor_path(&keep).text, share_keys[r]);
		share[r] = (struct limit){LIMIT_KEEP, kept.of[r]};
	}
	if (share[PARTCAP_CPUS].kind == LIMIT_ABSOLUTE &&
	    share[PARTCAP_MEMORY].kind == LIMIT_ABSOLUTE &&
	    share[PARTCAP_MEMORY].value < share[PARTCAP_CPUS].value) {
		struct json_cursor memory = cursor_member(object, "memory");

		return cursor_fail(&memory, "less than 1M for each CPU; a plain number is MB, so "
					    "write the unit, as in \"608G\"");
	}
	return true;
}

static bool read_per_gpu(const struct json_cursor *object, struct terms *terms)
{
	static const char *const keys[] = {"cpus", "memory", "default", "types", NULL};
	struct json_cursor gpu_default = cursor_member(object, "default"),
			   types = cursor_member(object, "types");
	const char *type;
	json_t *value;

	if (!cursor_object(object, keys) || !read_gpu_values(object, &terms->allowance) ||
	    !read_gpu_amounts(&gpu_default, &terms->gpu_default) || !cursor_object(&types, NULL))
		return false;
	for (partcap_resource r = 0; r < PARTCAP_GPUS; r++) {
		struct json_cursor given = cursor_member(&gpu_default, share_keys[r]);

		if (terms->allowance.of[r] && terms->gpu_default.of[r] > terms->allowance.of[r])
			return cursor_fail(&given, "contradicts %s.%s, which allows less",
					   cursor_path(object).text, share_keys[r]);
	}
	if (json_object_size(types.value) > MAX_GPU_TYPES)
		return cursor_fail(&types, "more than %d types", MAX_GPU_TYPES);
	json_object_foreach(types.value, type, value) {
		struct json_cursor cursor = cursor_member(&types, type);

		terms->types[terms->type_count].type = type;
		if (!read_gpu_amounts(&cursor, &terms->types[terms->type_count++].amounts))
			return false;
	}
	return true;
}

bool terms_read(const struct json_cursor *object, struct terms *terms)
{
	struct json_cursor share = cursor_member(object, "share"),
			   per_gpu = cursor_member(object, "per_gpu");

	memset(terms, 0, sizeof(*terms));
	return read_share(&share, terms->share) && read_per_gpu(&per_gpu, terms);
}

bool terms_read_keep(const struct json_cursor *object, struct terms *terms)
{
	struct json_cursor keep = cursor_member(object, "keep_per_gpu"),
			   memory = cursor_member(&keep, "memory");

	memset(terms, 0, sizeof(*terms));
	if (!read_gpu_amounts(&keep, &terms->keep))
		return false;
	if (keep.value && !terms_have_keep(terms))
		return cursor_fail(&keep, "needs \"cpus\", \"memory\" or both");
	if (memory.value && terms->keep.of[PARTCAP_MEMORY] < LEAST_PLAIN_KEEP &&
	    !strpbrk(slice_of(json_string_value(memory.value)).start, "KMGTPkmgtp"))
		return cursor_fail(&memory,
				   "a plain number is MB; write \"%" PRIu64 "G\", or \"%" PRIu64
				   "M\" if that is meant",
				   terms->keep.of[PARTCAP_MEMORY], terms->keep.of[PARTCAP_MEMORY]);
	return true;
}

static bool read_selector(const struct json_cursor *object, struct override *override)
{
	static const char *const keys[] = {"nodes", "feature", "gpu_type"};
	uint64_t count;

	override->value = NULL;
	for (enum selector selector = 0; selector < COUNT_OF(keys); selector++) {
		struct json_cursor cursor = cursor_member(object, keys[selector]);

		if (!cursor.value)
			continue;
		if (override->value)
			return cursor_fail(
				&cursor,
				"contradicts %s.%s; an override picks its nodes in one way",
				cursor_path(object).text, keys[override->selector]);
		override->selector = selector;
		if (!cursor_string(&cursor, &override->value))
			return false;
		if (selector == BY_NODES &&
		    (!hostlist_size(override->value, &count) || !count || count > HOSTLIST_LIMIT ||
		     strchr(override->value, ' ')))
			return cursor_expected(&cursor, "a host list such as \"n[01-16],big1\"");
		if (selector != BY_NODES && (!*override->value || strpbrk(override->value, ",&| ")))
			return cursor_expected(&cursor, "one name");
	}
	return override->value ||
	       cursor_fail(object, "needs \"nodes\", \"feature\" or \"gpu_type\"");
}

static bool is_not_in(const char *name, void *list)
{
	return !hostlist_has(list, name);
}

/* Overrides that pick their nodes in different ways can only be compared on a cluster. */
static bool surely_overlap(const struct override *a, const struct override *b)
{
	if (a->selector != b->selector)
		return false;
	if (a->selector != BY_NODES)
		return !strcmp(a->value, b->value);
	return hostlist_is_small(a->value) && !hostlist_each(a->value, is_not_in, (void *)b->value);
}

static bool read_partition_override(const struct json_cursor *object, struct override *override)
{
	static const char *const keys[] = {"nodes", "feature", "gpu_type",
					   "share", "per_gpu", NULL};

	return cursor_object(object, keys) && read_selector(object, override) &&
	       terms_read(object, &override->terms);
}

static bool read_keep_override(const struct json_cursor *object, struct override *override)
{
	static const char *const keys[] = {"nodes", "feature", "gpu_type", "keep_per_gpu", NULL};

	return cursor_object(object, keys) && read_selector(object, override) &&
	       terms_read_keep(object, &override->terms) &&
	       (terms_have_keep(&override->terms) || cursor_fail(object, "needs \"keep_per_gpu\""));
}

bool overrides_read(const struct json_cursor *list, bool of_gpu_nodes, struct override *overrides)
{
	for (size_t i = 0; i < json_array_size(list->value); i++) {
		struct json_cursor object = cursor_item(list, i);
		struct override *override = &overrides[i];

		override->path = cursor_path(&object);
		if (!(of_gpu_nodes ? read_keep_override : read_partition_override)(&object,
										   override))
			return false;
		for (const struct override *earlier = overrides; earlier < override; earlier++) {
			const char *key = terms_clash(&earlier->terms, &override->terms);

			if (key && surely_overlap(earlier, override))
				return cursor_fail(&object,
						   "overlaps %s: both set %s for the same nodes",
						   earlier->path.text, key);
		}
	}
	return true;
}
