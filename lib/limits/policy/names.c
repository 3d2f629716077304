/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "policy/names.h"

#include <string.h>
#include <strings.h>

bool names_read(const struct json_cursor *cursor, json_t **names)
{
	bool is_list = json_is_array(cursor->value);
	size_t count = is_list ? json_array_size(cursor->value) : 1;

	if (!cursor->value)
		return true;
	if (!count)
		return cursor_fail(cursor, "the list is empty");
	*names = json_array();
	for (size_t i = 0; i < count; i++) {
		struct json_cursor item = is_list ? cursor_item(cursor, i) : *cursor;
		const char *text = json_string_value(item.value);
		uint64_t number = 0;

		if (text ? !*text || strchr(text, ',') : !json_is_number(item.value))
			return cursor_expected(&item, "one name");
		if (!text && !cursor_count(&item, 0, INT64_MAX, &number))
			return false;
		if (json_array_append_new(*names, text ? json_incref(item.value)
						       : json_sprintf("%" PRIu64, number)))
			return cursor_fail(&item, "out of memory");
	}
	return true;
}

bool names_have(json_t *names, struct slice name, bool any_case)
{
	size_t i;
	json_t *item;

	json_array_foreach(names, i, item) {
		const char *text = json_string_value(item);

		if (json_string_length(item) == name.length &&
		    !(any_case ? strncasecmp : strncmp)(text, name.start, name.length))
			return true;
	}
	return false;
}

bool names_have_all(json_t *names, const char *list, bool any_case)
{
	struct slice name;
	bool some = false;

	for (; slice_next(&list, &name); some = true)
		if (!names_have(names, name, any_case))
			return false;
	return some;
}
