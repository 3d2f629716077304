/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum status cli_fail(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	fputs("partcap: ", stderr);
	vfprintf(stderr, format, arguments);
	fputc('\n', stderr);
	va_end(arguments);
	return STATUS_UNUSABLE;
}

const char *cli_beside_slurm_conf(const char *name)
{
	static const char *const usual[] = {"/etc/slurm/slurm.conf", "/usr/local/etc/slurm.conf"};
	static char path[PATH_MAX];
	const char *conf = getenv("SLURM_CONF"), *slash;

	if (!conf || !*conf)
		conf = access(usual[0], F_OK) && !access(usual[1], F_OK) ? usual[1] : usual[0];
	slash = strrchr(conf, '/');
	snprintf(path, sizeof(path), "%.*s%s", slash ? (int)(slash - conf) + 1 : 0, conf, name);
	return path;
}

enum status cli_print_json(json_t *value, enum status status)
{
	if (!value)
		return cli_fail("out of memory");
	json_dumpf(value, stdout, JSON_INDENT(2));
	putchar('\n');
	json_decref(value);
	return status;
}

json_t *cli_json_text(const char *text)
{
	json_t *value = json_string(text);
	char *copy = value ? NULL : strdup(text);

	if (!copy)
		return value;
	for (char *at = copy; *at; at++)
		if ((unsigned char)*at >= 0x80)
			*at = '?';
	value = json_string(copy);
	free(copy);
	return value;
}
