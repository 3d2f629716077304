/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "common/note.h"

#define NOTE_START "partcap: "
#define ASKED_KEY " asked=\""

struct word note_code(const char *comment)
{
	const char *note = strstr(comment, NOTE_START);
	const char *code = note ? note + strlen(NOTE_START) : "";

	return word_safe((struct slice){code, strspn(code, "abcdefghijklmnopqrstuvwxyz-")});
}

bool note_asked(const char *comment, char *options, size_t size)
{
	const char *note = strstr(comment, NOTE_START), *at = note ? strstr(note, ASKED_KEY) : NULL;
	struct text text = text_open(options, size);

	if (!at)
		return false;
	at += strlen(ASKED_KEY);
	/* A spreadsheet doubles each quote. */
	for (at += !strncmp(at, "\"--", 3); *at && *at != '"'; at++) {
		at += *at == '\\' && at[1];
		text_add_slice(&text, (struct slice){at, 1});
	}
	return *at == '"' && !text.cut;
}
