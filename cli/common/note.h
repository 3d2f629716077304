/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The note that a rewritten job carries in its AdminComment: partcap: CODE EDITS asked="..." */
#ifndef PARTCAP_COMMON_NOTE_H
#define PARTCAP_COMMON_NOTE_H

#include "base/text.h"

/* Empty where the comment has no note. */
struct word note_code(const char *comment);
/* The options that the owner gave. False where the note lacks them, or they are cut short. */
bool note_asked(const char *comment, char *options, size_t size);

#endif
