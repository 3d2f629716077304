/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Host lists. Counting, expanding and matching must agree. */
#include "support.h"

struct walk {
	const char *list;
	uint64_t count;
};

static bool visit(const char *name, void *context)
{
	struct walk *walk = context;

	assert(hostlist_has(walk->list, name));
	walk->count++;
	return true;
}

void fuzz(char *text, size_t size)
{
	struct walk walk = {text, 0};
	partcap_request request = {.nodes = text, .memory = {PARTCAP_MEMORY_PER_NODE, 102400}};
	uint64_t count;

	(void)size;
	if (hostlist_size(text, &count) && count < 300 && hostlist_each(text, visit, &walk))
		assert(walk.count == count);
	fuzz_decide(fuzz_site(0), &request);
	request.exclude = text;
	request.nodes = NULL;
	fuzz_decide(fuzz_site(0), &request);
}
