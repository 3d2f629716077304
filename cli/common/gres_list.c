/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "common/gres_list.h"

#include "base/arith.h"
#include "base/size.h"
#include "common/ranges.h"

#define NO_TYPE ":(null)"

/* The numbers of 0-2,5 after `mark`. */
static uint64_t bits_after(const char *text, const char *mark)
{
	const char *at = strstr(text, mark);

	return at ? ranges_bits(at + strlen(mark)) : 0;
}

/* From Slurm 23.11 a job's shards are listed for each GPU: shard:4(0/4,4/4). */
static uint64_t gpus_with_parts(const char *text)
{
	const char *at = strchr(text, '('), *end = text + strlen(text);
	uint64_t bits = 0, parts;

	for (int gpu = 0; at && gpu < 64; gpu++) {
		at++;
		if (!digits_parse(&at, end, &parts))
			break;
		bits |= (uint64_t)(parts > 0) << gpu;
		at = strchr(at, ',');
	}
	return bits;
}

bool gres_list_next(const char **cursor, struct gres_item *item)
{
	struct slice entry;

	while (slice_next_nested(cursor, &entry)) {
		char copy[512], *no_type;
		struct text text = text_open(copy, sizeof(copy));
		const char *rest = copy;
		struct node_gpus kind;

		text_add(&text, "%.*s", (int)min_of(entry.length, sizeof(copy) - 1), entry.start);
		no_type = strstr(copy, NO_TYPE);
		if (no_type)
			memmove(no_type, no_type + strlen(NO_TYPE),
				strlen(no_type + strlen(NO_TYPE)) + 1);
		if (!tres_next_gpus(&rest, &kind))
			continue;
		*item = (struct gres_item){kind.unit, word_safe(kind.type), kind.count,
					   bits_after(copy, "(S:"),
					   bits_after(copy, "(IDX:") | gpus_with_parts(copy)};
		return true;
	}
	return false;
}

uint64_t gres_list_gpus(const char *list)
{
	struct gres_item item;
	uint64_t count = 0;

	while (gres_list_next(&list, &item))
		if (item.unit == GPU_WHOLE)
			count = plus(count, item.count);
	return count;
}
