/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The lines of a file, of standard input or of a program's output, with a progress line. */
#ifndef PARTCAP_LINES_H
#define PARTCAP_LINES_H

#include "partcap.h"

/* `line` has no line end and no BOM. Returns false, with `error` filled, to stop. */
typedef bool line_fn(char *line, void *context, partcap_error *error);

/* "-" is standard input. A file named .gz, .bz2, .xz or .zst is unpacked. */
bool lines_of_file(const char *file, line_fn *take, void *context, partcap_error *error);
/* Runs `argv`, with no shell. Fails, with its first complaint, if the program does. */
bool lines_of_program(const char *const *argv, line_fn *take, void *context, partcap_error *error);

#endif
