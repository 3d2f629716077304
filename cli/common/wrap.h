/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Breaks text into lines. */
#ifndef PARTCAP_WRAP_H
#define PARTCAP_WRAP_H

#include <string.h>

/* Up to the line's end, or to the last space within `width`. A longer word stays whole. */
static inline size_t line_length(const char *text, size_t width)
{
	size_t length = strcspn(text, "\n");
	const char *space;

	if (length <= width)
		return length;
	space = memrchr(text, ' ', width + 1);
	return space ? (size_t)(space - text) : strcspn(text, " \n");
}

#endif
