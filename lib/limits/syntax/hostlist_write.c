/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Folds names into a host list. */
#include <string.h>

#include "base/size.h"
#include "syntax/hostlist.h"

/* `more` says that another range with the same prefix follows. */
static void write_range(struct hostlist_writer *writer, bool more)
{
	struct text *text = writer->text;
	bool brackets = more || writer->bracketed || writer->last > writer->first;

	if (writer->bracketed)
		text_add(text, ",");
	else
		text_join(text, ",", "%.*s%s", (int)writer->prefix.length, writer->prefix.start,
			  brackets ? "[" : "");
	text_add(text, "%0*" PRIu64, writer->width, writer->first);
	if (writer->last > writer->first)
		text_add(text, "-%0*" PRIu64, writer->width, writer->last);
	if (brackets && !more)
		text_add(text, "]");
	writer->bracketed = more;
}

void hostlist_finish(struct hostlist_writer *writer)
{
	if (writer->open)
		write_range(writer, false);
	writer->open = false;
}

struct name_split name_split(const char *name)
{
	struct name_split split = {.prefix = strlen(name)};
	const char *end = name + split.prefix, *digits;

	while (split.prefix && split.width < 9 && strchr("0123456789", name[split.prefix - 1])) {
		split.prefix--;
		split.width++;
	}
	digits = name + split.prefix;
	digits_parse(&digits, end, &split.number);
	return split;
}

void hostlist_write_split(struct hostlist_writer *writer, const char *name,
			  const struct name_split *split)
{
	struct slice prefix = {name, split->prefix};

	if (!split->width || !slice_equal(prefix, writer->prefix))
		hostlist_finish(writer);
	if (!split->width) {
		text_join(writer->text, ",", "%s", name);
		return;
	}
	if (writer->open && split->number == writer->last + 1 &&
	    (split->width == writer->width ||
	     (split->width > writer->width && name[prefix.length] != '0'))) {
		writer->last = split->number;
		return;
	}
	if (writer->open)
		write_range(writer, true);
	*writer = (struct hostlist_writer){writer->text,  prefix, split->width,	    split->number,
					   split->number, true,	  writer->bracketed};
}

void hostlist_write(struct hostlist_writer *writer, const char *name)
{
	struct name_split split = name_split(name);

	hostlist_write_split(writer, name, &split);
}
