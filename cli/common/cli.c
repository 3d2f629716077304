/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "common/cli.h"

#include <errno.h>
#include <limits.h>
#include <pwd.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"

enum status cli_fail(const char *format, ...)
{
	char raw[2048], plain[sizeof(raw)];
	struct text said = text_open(raw, sizeof(raw)), line = text_open(plain, sizeof(plain));
	va_list arguments;

	va_start(arguments, format);
	text_add_list(&said, format, arguments);
	va_end(arguments);
	text_add_plain(&line, raw);
	fprintf(stderr, "partcap: %s\n", plain);
	return STATUS_UNUSABLE;
}

/* Where slurmd, sackd and the clients of a configless cluster keep what slurmctld sent them. */
static bool is_fetched(const char *conf)
{
	return !strncmp(conf, "/run/slurm/conf/", 16) || !strncmp(conf, "/proc/", 6) ||
	       strstr(conf, "/conf-cache/");
}

static const char *slurm_conf_file(void)
{
	static const char *const usual[] = {"/etc/slurm/slurm.conf", "/usr/local/etc/slurm.conf"};
	const char *conf = getenv("SLURM_CONF");

	if (conf && *conf && !is_fetched(conf))
		return conf;
	return access(usual[0], F_OK) && !access(usual[1], F_OK) ? usual[1] : usual[0];
}

bool cli_is_configless(void)
{
	return access(slurm_conf_file(), F_OK) != 0 &&
	       (getenv("SLURM_CONF_SERVER") || !getenv("SLURM_CONF") ||
		is_fetched(slice_of(getenv("SLURM_CONF")).start));
}

static const char *beside(const char *conf, const char *name)
{
	static char path[PATH_MAX];
	const char *slash = strrchr(conf, '/');

	snprintf(path, sizeof(path), "%.*s%s", slash ? (int)(slash - conf) + 1 : 0, conf, name);
	return path;
}

const char *cli_beside_slurm_conf(const char *name)
{
	const char *given = slice_of(getenv("SLURM_CONF")).start;

	/* A site may put its own copy among the fetched files. */
	if (is_fetched(given) && !access(beside(given, name), F_OK))
		return beside(given, name);
	return beside(slurm_conf_file(), name);
}

const char *cli_policy_file(const struct options *options)
{
	const char *named = getenv("PARTCAP_POLICY");

	if (options->policy)
		return options->policy;
	return named && *named ? named : cli_beside_slurm_conf(PARTCAP_POLICY_FILE);
}

bool cli_save(const char *file, void (*write)(const json_t *value, FILE *out), const json_t *value)
{
	partcap_error error = {.text = "out of memory"};
	struct stat status;
	char *text = NULL;
	size_t length = 0;
	FILE *out;
	bool saved;

	/* A rename would put a plain file in the place of /dev/stdout or /dev/null. */
	if (!strncmp(file, "/dev/", 5) || (!stat(file, &status) && !S_ISREG(status.st_mode))) {
		out = fopen(file, "we");
		if (out)
			write(value, out);
		saved = (out && !fclose(out)) ||
			error_set(&error, "%s: cannot write: %s", file, strerror(errno));
	} else {
		out = open_memstream(&text, &length);
		if (out)
			write(value, out);
		saved = out && !fclose(out) && file_replace(file, text, length, &error);
	}
	free(text);
	if (!saved)
		cli_fail("%s", error.text);
	return saved;
}

enum status cli_print_json(json_t *value, enum status status)
{
	if (!value)
		return cli_fail("out of memory");
	json_dumpf(value, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(12));
	putchar('\n');
	json_decref(value);
	return status;
}

enum status cli_present(const struct options *options, json_t *result,
			void (*print)(const json_t *result), enum status status)
{
	if (options->json || !result)
		return cli_print_json(result, status);
	print(result);
	json_decref(result);
	return status;
}

struct word cli_user_name(uint32_t uid)
{
	/* A look-up can go over the network, and the same few users recur. */
	static struct {
		uint32_t uid;
		struct word name;
	} known[1024];
	size_t slot = uid % (sizeof(known) / sizeof(known[0]));

	if (known[slot].uid != uid || !known[slot].name.text[0]) {
		const struct passwd *user = getpwuid(uid);

		known[slot].uid = uid;
		if (user)
			known[slot].name = word_safe(slice_of(user->pw_name));
		else
			snprintf(known[slot].name.text, sizeof(struct word), "%" PRIu32, uid);
	}
	return known[slot].name;
}
