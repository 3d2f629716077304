/* SPDX-License-Identifier: GPL-2.0-or-later */
/* sbatch's options on the first line, and a script on the rest. */
#include "support.h"

void fuzz(char *text, size_t size)
{
	const partcap_site *site = fuzz_site(size);
	uint32_t release = site->cluster->settings.release;
	char *line = strsep(&text, "\n");
	partcap_error error = {0};
	partcap_sbatch *sbatch;
	const char *words[64];
	int count = 0;

	while (line && count < (int)COUNT_OF(words))
		words[count++] = strsep(&line, " ");
	assert(partcap_sbatch_find_script(count, words, release) <= count);
	sbatch = partcap_sbatch_parse(count, words, text, release, &error);
	assert(sbatch || error.text[0]);
	for (size_t i = 0; sbatch && i < partcap_sbatch_count(sbatch); i++)
		fuzz_decide(site, partcap_sbatch_request(sbatch, i));
	partcap_sbatch_destroy(sbatch);
}
