/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the wrapper in this process, and tells a client about it. */
#include <dlfcn.h>
#include <limits.h>
#include <link.h>

#include "base/text.h"

/* The wrapper has the name of the stock plugin, and Slurm may have tried several. */
#define MAX_CANDIDATES 8
/* Far from Slurm's own error numbers. */
#define FIRST_ANSWER 31000

struct candidates {
	size_t count;
	char files[MAX_CANDIDATES][PATH_MAX];
};

static int add_candidate(struct dl_phdr_info *object, size_t size, void *context)
{
	struct candidates *found = context;
	struct text file;

	(void)size;
	if (strcmp(basename(slice_of(object->dlpi_name).start), "select_cons_tres.so") != 0)
		return 0;
	file = text_open(found->files[found->count++], PATH_MAX);
	text_add(&file, "%s", object->dlpi_name);
	return found->count == MAX_CANDIDATES;
}

partcap_wrapper partcap_wrapper_find(void)
{
	partcap_wrapper state = PARTCAP_WRAPPER_ABSENT;
	struct candidates found;

	found.count = 0;
	dl_iterate_phdr(add_candidate, &found);
	for (size_t i = 0; i < found.count && state == PARTCAP_WRAPPER_ABSENT; i++) {
		void *object = dlopen(found.files[i], RTLD_LAZY | RTLD_NOLOAD);
		partcap_wrapper (*ask)(void) =
			object ? dlsym(object, "partcap_wrapper_state") : NULL;

		if (ask)
			state = ask();
		if (object)
			dlclose(object);
	}
	return state;
}

int partcap_probe_answer(const char *partition)
{
	return slice_is(slice_of(partition), PARTCAP_PROBE_PARTITION)
		       ? FIRST_ANSWER + (int)partcap_wrapper_find()
		       : 0;
}

partcap_wrapper partcap_probe_result(int answer)
{
	if (answer > FIRST_ANSWER && answer <= FIRST_ANSWER + PARTCAP_WRAPPER_WORKS)
		return (partcap_wrapper)(answer - FIRST_ANSWER);
	return PARTCAP_WRAPPER_UNKNOWN;
}
