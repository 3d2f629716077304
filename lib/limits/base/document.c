/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Turns a file's text into jansson's values. */
#include "base/document.h"

#include "base/file.h"
#include "base/jansson_workarounds.h"
#include "base/arith.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t\r\n"

/* Returns the position after the string that opens at `at`. */
static size_t skip_string(const char *text, size_t length, size_t at)
{
	for (at++; at < length && text[at] != '"' && text[at] != '\n'; at++)
		at += text[at] == '\\';
	return at + 1;
}

/* Returns the position after the comment at `at`: `at` if none, SIZE_MAX if it never ends. */
static size_t skip_comment(const char *text, size_t length, size_t at)
{
	const char *end;

	if (text[at] == '#' || !strncmp(text + at, "//", 2))
		return at + strcspn(text + at, "\r\n");
	if (strncmp(text + at, "/*", 2) != 0)
		return at;
	end = memmem(text + at + 2, length - at - 2, "*/", 2);
	return end ? (size_t)(end - text) + 2 : SIZE_MAX;
}

static bool fail_at(const struct json_cursor *root, const char *text, size_t at, const char *cause)
{
	int line = 1, column = 1;

	for (size_t i = 0; i < at; i++) {
		if (text[i] == '\n' || (text[i] == '\r' && text[i + 1] != '\n')) {
			line++;
			column = 1;
		} else if (((unsigned char)text[i] & 0xc0) != 0x80) {
			column++;
		}
	}
	error_set(root->error, "%s: line %d, column %d: %s", root->source, line, column, cause);
	if (root->error) {
		root->error->line = line;
		root->error->column = column;
	}
	return false;
}

/* Blanks comments, so that positions stay true, and names the slips that jansson would not. */
static bool prepare(const struct json_cursor *root, char *text, size_t length)
{
	size_t comma = SIZE_MAX;
	bool empty = true;

	for (size_t at = 0, end; at < length;) {
		end = skip_comment(text, length, at);
		if (end == SIZE_MAX)
			return fail_at(root, text, at, "this comment is never closed with */");
		if (end > at) {
			for (; at < end; at++)
				if (text[at] != '\n' && text[at] != '\r')
					text[at] = ' ';
			continue;
		}
		if ((text[at] == '}' || text[at] == ']') && comma != SIZE_MAX)
			return fail_at(root, text, comma,
				       "trailing comma: JSON allows none after the last entry");
		if (text[at] == '\'' || !strncmp(text + at, "\u201c", 3) ||
		    !strncmp(text + at, "\u201d", 3))
			return fail_at(root, text, at, "JSON needs plain double quotes (\") here");
		if (!strncmp(text + at, "\u00a0", 2))
			text[at] = text[at + 1] = ' ';
		if (!strchr(BLANKS, text[at])) {
			comma = text[at] == ',' ? at : SIZE_MAX;
			empty = false;
		}
		at = text[at] == '"' ? skip_string(text, length, at) : at + 1;
	}
	return !empty || error_set(root->error, "%s: the file is empty", root->source);
}

static bool fail_syntax(const struct json_cursor *root, const char *text, size_t length,
			const json_error_t *syntax)
{
	size_t at = syntax->position > 0 ? (size_t)syntax->position - 1 : 0;
	char buffer[400];
	struct text cause = text_open(buffer, sizeof(buffer));

	if (!syntax->text[0] || json_error_code(syntax) == json_error_out_of_memory)
		return error_set(root->error, "%s: out of memory", root->source);
	text_add(&cause, "%s", word_safe(slice_of(syntax->text)).text);
	if (json_error_code(syntax) == json_error_invalid_utf8)
		text_add(&cause, "; save the file as UTF-8");
	else if (at && at < length && strchr("0123456789", text[at - 1]) &&
		 strchr("KMGTkmgt%", text[at]))
		text_add(&cause, "; a value with a unit goes in quotes, as in \"608G\"");
	return fail_at(root, text, at < length ? at : length, buffer);
}

static struct outline outline_of(const char *text, size_t length)
{
	struct outline outline = {0};
	size_t at = strspn(text, BLANKS), end;
	ptrdiff_t depth = 0;

	do {
		depth +=
			(text[at] == '{' || text[at] == '[') - (text[at] == '}' || text[at] == ']');
		end = text[at] == '"' ? skip_string(text, length, at)
				      : at + max_of(strcspn(text + at, BLANKS "\"{}[],:"), 1);
		outline.longest_token = max_of(outline.longest_token, end - at);
		at = end < length ? end + strspn(text + end, BLANKS) : length;
	} while (depth > 0 && at < length);
	outline.length = at;
	outline.closed = !depth && end <= length;
	return outline;
}

static void load(struct json_cursor *root, const char *text, size_t length)
{
	struct outline outline = outline_of(text, length);
	json_error_t syntax;

	root->value = jansson_load(text, &outline, &syntax);
	if (!root->value) {
		fail_syntax(root, text, length, &syntax);
	} else if (outline.length < length) {
		fail_at(root, text, outline.length,
			"the JSON has ended before this; check its braces");
		json_decref(root->value);
		root->value = NULL;
	}
}

bool document_parse(const char *text, size_t length, const char *source, partcap_error *error,
		    struct json_cursor *root)
{
	char *copy;

	source = slice_of(source).start;
	*root = (struct json_cursor){.source = source, .error = error};
	if (!jansson_is_bound())
		return error_set(
			error,
			"%s: cannot be read, since json-c has taken the place of jansson's "
			"functions in this process; use a jansson with symbol versions",
			source);
	if (length >= 3 && !memcmp(text, "\xef\xbb\xbf", 3)) {
		text += 3;
		length -= 3;
	}
	if (length && memchr(text, '\0', length))
		return error_set(error, "%s: holds NUL bytes, as UTF-16 does; save it as UTF-8",
				 source);
	copy = strndup(length ? text : "", length);
	if (!copy)
		return error_set(error, "%s: out of memory", source);
	if (prepare(root, copy, length))
		load(root, copy, length);
	free(copy);
	return root->value != NULL;
}

bool document_load(const char *file, size_t limit, partcap_error *error, struct json_cursor *root)
{
	size_t length;
	char *text = file_read(file, limit, &length, error);
	bool parsed = text && document_parse(text, length, file, error, root);

	free(text);
	return parsed;
}

bool document_version(const struct json_cursor *root, uint64_t newest)
{
	struct json_cursor cursor = cursor_member(root, "version");
	uint64_t version = 0;

	if (!cursor_object(root, NULL) || !cursor_count(&cursor, 1, UINT32_MAX, &version))
		return false;
	if (version > newest)
		return cursor_fail(&cursor,
				   "version %" PRIu64 " is newer than partcap " PARTCAP_VERSION
				   " reads (%" PRIu64 "); upgrade partcap",
				   version, newest);
	return true;
}

json_t *document_text(const char *text)
{
	json_t *value;
	char *copy;

	errno = 0;
	value = json_string(text ? text : "");
	copy = value || !text || errno == ENOMEM ? NULL : strdup(text);
	if (!copy)
		return value;
	for (char *at = copy; *at; at++)
		if ((unsigned char)*at >= 0x80)
			*at = '?';
	value = json_string(copy);
	free(copy);
	return value;
}

json_t *json_of_count(uint64_t count)
{
	return json_integer((json_int_t)min_of(count, INT64_MAX));
}
