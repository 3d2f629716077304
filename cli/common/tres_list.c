/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "common/tres_list.h"

#include <ctype.h>
#include <string.h>

#include "base/arith.h"
#include "base/size.h"

#define IS(slice, word)                                                                            \
	((slice).length == sizeof(word) - 1 && !memcmp((slice).start, word, sizeof(word) - 1))

bool amount_parse(struct slice text, unsigned base, uint64_t *amount, bool *rounded)
{
	const char *at = text.start, *end = at + text.length;
	uint64_t whole, fraction = 0, scale = 1;
	unsigned power = base;

	if (!digits_parse(&at, end, &whole))
		return false;
	if (at < end && *at == '.')
		for (at++; at < end && isdigit((unsigned char)*at) && scale < 1000000; at++) {
			fraction = fraction * 10 + (uint64_t)(*at - '0');
			scale *= 10;
		}
	if (at < end && unit_power(*at))
		power = unit_power(*at++);
	else if (at != end || !isdigit((unsigned char)end[-1]))
		return false;
	/* In halves of the last digit. Quarters are taken as exact: people ask for 1.5G. */
	*amount = times(plus(times(whole, scale), fraction), 2);
	if (power > base && (fraction * 4 % scale || (scale > 1 && !*amount))) {
		*amount = minus(*amount, 1);
		*rounded = true;
	}
	*amount = div_up(unit_scale(*amount, 1024, (unsigned)minus(power, base)),
			 unit_scale(scale * 2, 1024, (unsigned)minus(base, power)));
	return at == end;
}

bool tres_list_next(struct slice *list, struct slice *name, struct slice *amount)
{
	const char *end = memchr(list->start, ',', list->length), *mark;
	size_t length = end ? (size_t)(end - list->start) : list->length;

	if (!list->length)
		return false;
	mark = memchr(list->start, '=', length);
	*name = (struct slice){list->start, mark ? (size_t)(mark - list->start) : 0};
	*amount =
		(struct slice){mark ? mark + 1 : list->start, mark ? length - name->length - 1 : 0};
	length += end != NULL;
	*list = (struct slice){list->start + length, list->length - length};
	return true;
}

/* Where the amount of that name goes; NULL for one that is of no concern. */
static uint64_t *slot_of(struct tres_list *list, struct slice name)
{
	partcap_resource resource = IS(name, "cpu")	   ? PARTCAP_CPUS
				    : IS(name, "mem")	   ? PARTCAP_MEMORY
				    : IS(name, "gres/gpu") ? PARTCAP_GPUS
							   : PARTCAP_RESOURCES;

	if (resource < PARTCAP_RESOURCES) {
		list->has[resource] = true;
		return &list->amount[resource];
	}
	if (IS(name, "node"))
		return &list->nodes;
	return IS(name, "gres/shard") ? &list->shards : IS(name, "gres/mps") ? &list->mps : NULL;
}

bool tres_list_parse(struct slice text, struct tres_list *list)
{
	struct slice name, value, type = {"", 0};
	uint64_t typed = 0, last = 0;

	*list = (struct tres_list){.gpu_type = type};
	while (tres_list_next(&text, &name, &value)) {
		uint64_t *slot = slot_of(list, name);
		bool is_typed = name.length > 9 && !memcmp(name.start, "gres/gpu:", 9);

		if (!name.length ||
		    ((slot || is_typed) && !amount_parse(value, IS(name, "mem") ? 2 : 0,
							 slot ? slot : &last, &list->rounded)))
			return false;
		if (is_typed) {
			typed = plus(typed, last);
			type = (struct slice){name.start + 9, name.length - 9};
		}
	}
	/* A typed GPU is listed by its type, and in gres/gpu as well if the site tracks that. */
	list->amount[PARTCAP_GPUS] = max_of(list->amount[PARTCAP_GPUS], typed);
	if (last && last == list->amount[PARTCAP_GPUS])
		list->gpu_type = type;
	return true;
}
