/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "base/jansson_workarounds.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>

bool jansson_is_bound(void)
{
	Dl_info shared, own;

	return !dladdr((void *)json_object_get, &shared) || !dladdr((void *)json_loadb, &own) ||
	       shared.dli_fbase == own.dli_fbase;
}

/*
 * Where its token buffer cannot grow, jansson drops the byte and reads on; if that was a closing
 * quote, it runs off the buffer. So the text is read as ["PADDING",TEXT], which grows the buffer
 * for good at a harmless place.
 */
struct feed {
	size_t at, padding, length;
	const char *text;
	bool closes, failed;
};

#define FRAME_BYTES 4 /* [ and two quotes and a comma */

static char byte_at(const struct feed *feed, size_t at)
{
	size_t start = feed->padding + FRAME_BYTES;

	if (at >= start + feed->length)
		return at == start + feed->length && feed->closes ? ']' : '\0';
	if (at >= start)
		return feed->text[at - start];
	return (char)(!at ? '[' : at + 1 == start ? ',' : at == 1 || at + 2 == start ? '"' : ' ');
}

/* Only errno shows a dropped byte, and only until the next number, so look before each byte. */
static size_t feed_byte(void *buffer, size_t size, void *context)
{
	struct feed *feed = context;

	feed->failed |= errno == ENOMEM;
	if (feed->failed || !size)
		return 0;
	*(char *)buffer = byte_at(feed, feed->at++);
	return *(char *)buffer != '\0';
}

json_t *jansson_load(const char *text, const struct outline *outline, json_error_t *syntax)
{
	struct feed feed = {
		.padding = 16, .length = outline->length, .text = text, .closes = outline->closed};
	json_t *frame, *value;

	/* The buffer doubles when it is full, so this one's last growth is short of its quote. */
	while (feed.padding < outline->longest_token)
		feed.padding *= 2;
	errno = 0;
	frame = json_load_callback(feed_byte, &feed, JSON_REJECT_DUPLICATES, syntax);
	syntax->position -= (int)(feed.padding + FRAME_BYTES);
	feed.failed |= errno == ENOMEM;
	if (feed.failed)
		syntax->text[0] = '\0';
	value = feed.failed ? NULL : json_incref(json_array_get(frame, 1));
	json_decref(frame);
	return value;
}

char *jansson_dump(const json_t *value, size_t flags)
{
	char *text;

	/* It can leave out a part of a key, and only errno shows that. */
	errno = 0;
	text = json_dumps(value, flags);
	if (errno != ENOMEM)
		return text;
	free(text);
	return NULL;
}
