/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Text in buffers of every size. */
#include <stdlib.h>

#include "base/text.h"
#include "support.h"

START_TEST(quoted_text_stays_on_its_line_and_within_its_quotes)
{
	const char *whole = "\"a \\\"b\\\" c\\\\\\n\\x1b[0m\\x9b \xc3\xa9\"";

	for (size_t size = 3; size < 64; size++) {
		char *buffer = malloc(size);
		struct text text = text_open(buffer, size);

		text_add_quoted(&text, "a \"b\" c\\\n\x1b[0m\xc2\x9b \xc3\xa9");
		ck_assert(!text.cut && buffer[text.length - 1] == '"');
		ck_assert_mem_eq(buffer, whole, text.length - 1);
		ck_assert(size < strlen(whole) + 12 || !strcmp(buffer, whole));
		free(buffer);
	}
}
END_TEST

TEST_SUITE(text)
{
	tcase_add_test(tests, quoted_text_stays_on_its_line_and_within_its_quotes);
}
