/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "replay/lines.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/arith.h"
#include "base/text.h"

struct progress {
	uint64_t lines, bytes, size; /* `size` is 0 for a stream */
	time_t shown;
	bool visible;
};

static void show_progress(struct progress *progress)
{
	if (++progress->lines % 4096 || time(NULL) == progress->shown || !isatty(STDERR_FILENO))
		return;
	progress->shown = time(NULL);
	progress->visible = true;
	fprintf(stderr, "\rpartcap: %" PRIu64 " lines", progress->lines);
	if (progress->size)
		fprintf(stderr, ", %" PRIu64 "%%", progress->bytes * 100 / progress->size);
}

static bool read_stream(FILE *stream, const char *name, line_fn *take, void *context,
			partcap_error *error)
{
	struct progress progress = {.shown = time(NULL)};
	struct stat status;
	char *line = NULL;
	size_t capacity = 0;
	bool ok = true;

	if (!fstat(fileno(stream), &status) && S_ISREG(status.st_mode))
		progress.size = (uint64_t)status.st_size;
	for (ssize_t length; ok && (length = getline(&line, &capacity, stream)) > 0;) {
		char *start = line;

		progress.bytes += (uint64_t)length;
		if (!progress.lines &&
		    (!strncmp(line, "\xff\xfe", 2) || !strncmp(line, "\xfe\xff", 2) ||
		     (length > 3 && line[0] && !line[1] && line[2] && !line[3])))
			ok = error_set(error, "%s: it is UTF-16; save it as UTF-8", name);
		/* After a crash, a log can have NUL bytes where a line was lost. */
		for (char *nul; (nul = memchr(line, '\0', (size_t)length));)
			*nul = '?';
		while (length && (line[length - 1] == '\n' || line[length - 1] == '\r'))
			line[--length] = '\0';
		if (!strncmp(start, "\xef\xbb\xbf", 3))
			start += 3;
		/* A file whose lines end in CR alone arrives as one line. */
		for (const char *ends = progress.lines ? "" : "\r"; ok && start;)
			ok = take(strsep(&start, ends), context, error);
		show_progress(&progress);
	}
	if (ok && ferror(stream))
		ok = error_set(error, "%s: cannot read: %s", name, strerror(errno));
	if (progress.visible)
		fprintf(stderr, "\r%48s\r", "");
	free(line);
	return ok;
}

static bool fail_as_said(const char *program, FILE *said, partcap_error *error)
{
	char line[400] = "";

	rewind(said);
	while (fgets(line, sizeof(line), said) && *line == '\n')
		;
	line[strcspn(line, "\n")] = '\0';
	return error_set(error, "%s failed: %s", program, *line ? line : "it gave no reason");
}

bool lines_of_program(const char *const *argv, line_fn *take, void *context, partcap_error *error)
{
	posix_spawn_file_actions_t actions;
	FILE *said = tmpfile(), *output;
	int ends[2], status = 0, cause;
	pid_t child;
	bool ok;

	if (!said || pipe2(ends, O_CLOEXEC)) {
		error_set(error, "cannot run %s: %s", argv[0], strerror(errno));
		if (said)
			fclose(said);
		return false;
	}
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, fileno(said), STDERR_FILENO);
	cause = posix_spawnp(&child, argv[0], &actions, NULL, (char *const *)argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	output = fdopen(ends[0], "r");
	if (cause || !output)
		ok = error_set(error, "cannot run %s: %s", argv[0],
			       strerror(cause ? cause : errno));
	else
		ok = read_stream(output, argv[0], take, context, error);
	if (output)
		fclose(output);
	if (!cause && waitpid(child, &status, 0) > 0 && status && ok)
		ok = fail_as_said(argv[0], said, error);
	fclose(said);
	return ok;
}

bool lines_of_file(const char *file, line_fn *take, void *context, partcap_error *error)
{
	static const char *const packers[][2] = {
		{".gz", "gzip"}, {".bz2", "bzip2"}, {".xz", "xz"}, {".zst", "zstd"}};
	const char *ending = strrchr(file, '.');
	FILE *stream;
	bool ok;

	if (!strcmp(file, "-"))
		return read_stream(stdin, "standard input", take, context, error);
	for (size_t i = 0; ending && i < COUNT_OF(packers); i++)
		if (!strcmp(ending, packers[i][0]) && !access(file, R_OK))
			return lines_of_program(
				(const char *[]){packers[i][1], "-dc", "--", file, NULL}, take,
				context, error);
	stream = fopen(file, "re");
	if (!stream)
		return error_set(error, "%s: cannot read: %s", file, strerror(errno));
	ok = read_stream(stream, file, take, context, error);
	fclose(stream);
	return ok;
}
