/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Counts, sizes and percentages. A size that partcap prints reads back as the same. */
#include "base/size.h"
#include "support.h"

void fuzz(char *text, size_t size)
{
	uint64_t count, mb, again, hundredths;
	bool is_count = count_parse(text, &count), is_size = size_parse(text, &mb);

	(void)size;
	assert(!is_count || (is_size && (mb == count || count > SIZE_LIMIT)));
	assert(!is_size || !percent_parse(text, &hundredths));
	if (is_size && mb <= SIZE_LIMIT)
		assert(size_parse(word_size(mb).text, &again) && again == mb);
	if (!is_size)
		percent_parse(text, &hundredths);
}
