/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "syntax/token_list.h"

#include <string.h>

#include "syntax/tres.h"

bool tokens_in(const char *list)
{
	return list && strstr(list, TOKEN_PREFIX);
}

static const char *token_start(struct slice item)
{
	return memmem(item.start, item.length, TOKEN_PREFIX, strlen(TOKEN_PREFIX));
}

uint64_t token_amount(const char *list, const char *name)
{
	size_t length = strlen(name);
	uint64_t amount = 0;
	struct slice item;

	while (slice_next_by(&list, LICENSE_SEPARATORS, &item)) {
		const char *start = token_start(item), *end = item.start + item.length;

		if (start && (size_t)(end - start) > length && !strncmp(start, name, length) &&
		    (start[length] == ':' || start[length] == '=') &&
		    !tres_count(
			    (struct slice){start + length + 1, (size_t)(end - start) - length - 1},
			    &amount))
			amount = 0;
	}
	return amount;
}

void tokens_copy_least(struct text *out, const char *list)
{
	struct slice item, chosen = {0};

	while (slice_next(&list, &item)) {
		const char *start = token_start(item);
		const char *colon =
			start ? memchr(start, ':', (size_t)(item.start + item.length - start))
			      : NULL;

		if (colon && (!chosen.length || !memcmp(colon - 4, "_mem", 4)))
			chosen = (struct slice){item.start, (size_t)(colon - item.start)};
	}
	if (chosen.length)
		text_add(out, "%.*s:1", (int)chosen.length, chosen.start);
}

void tokens_copy(struct text *out, const char *list, const char *separators, bool tokens)
{
	struct slice item;

	/* scontrol sends `Gres=` as a bare prefix. */
	while (slice_next_by(&list, separators, &item))
		if ((token_start(item) != NULL) == tokens && !slice_is(item, "gres/") &&
		    !slice_is(item, "gres:"))
			text_join(out, ",", "%.*s", (int)item.length, item.start);
}

void tokens_mask(struct text *out, const char *list, bool masked)
{
	struct slice item;

	while (slice_next(&list, &item)) {
		bool is_token = token_start(item) != NULL;

		if (is_token && !strncmp(item.start + item.length - 2, ":0", 2))
			item.length -= 2;
		text_join(out, ",", "%.*s%s", (int)item.length, item.start,
			  is_token && masked ? ":0" : "");
	}
}
