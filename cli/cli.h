/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the subcommands share. */
#ifndef PARTCAP_CLI_H
#define PARTCAP_CLI_H

#include <jansson.h>

#include "partcap.h"

enum status {
	STATUS_WELL = 0,
	STATUS_FINDING = 1,
	STATUS_UNUSABLE = 2, /* wrong usage or unreadable input */
};

struct options {
	const char *policy;  /* NULL for the default */
	const char *cluster; /* NULL for the live cluster */
	bool json;
	int argc; /* the operands */
	char **argv;
};

struct command {
	const char *name, *summary, *help;
	enum status (*run)(const struct options *options);
};

extern const struct command command_validate, command_snapshot;

/* Prints one line to standard error and returns STATUS_UNUSABLE. */
__attribute__((format(printf, 1, 2))) enum status cli_fail(const char *format, ...);
/* The file of that name beside slurm.conf, in a static buffer. */
const char *cli_beside_slurm_conf(const char *name);
/* Prints and releases `value`. */
enum status cli_print_json(json_t *value, enum status status);
/* As a JSON string, whatever bytes it holds. */
json_t *cli_json_text(const char *text);

#endif
