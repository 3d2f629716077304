/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "explain/job.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "explain/explain.h"

#define SCRIPT_SIZE_LIMIT ((size_t)64 << 20)

static char *read_script(const char *folder, const char *name, partcap_error *error)
{
	char path[PATH_MAX];
	size_t length;
	char *text;

	snprintf(path, sizeof(path), "%s%s", *name == '/' ? "" : folder, name);
	text = file_read(path, SCRIPT_SIZE_LIMIT, &length, error);
	if (!text || (length && strlen(text) == length))
		return text;
	error_set(error, "%s: %s", path,
		  length ? "it holds NUL bytes, which sbatch refuses; save it as UTF-8"
			 : "the script is empty");
	free(text);
	return NULL;
}

json_t *job_explain(const struct setting *setting, int argc, const char *const *argv,
		    const char *folder, partcap_error *error)
{
	uint32_t release = setting->cluster->settings.release;
	int at = partcap_sbatch_find_script(argc, argv, release);
	char *script = at < argc ? read_script(folder, argv[at], error) : NULL;
	partcap_sbatch *job = NULL;
	json_t *result = NULL;

	if (script || at == argc)
		job = partcap_sbatch_parse(at, argv, script, release, error);
	if (job)
		result = explain_job(&setting->usage, job, getuid(), error);
	if (result && at + 1 < argc && argv[at + 1][0] == '-')
		json_array_append_new(
			json_object_get(result, "notes"),
			json_of_format("%s follows the script, so it goes to the script "
				       "and not to sbatch.",
				       word_safe(slice_of(argv[at + 1])).text));
	partcap_sbatch_destroy(job);
	free(script);
	return result;
}
