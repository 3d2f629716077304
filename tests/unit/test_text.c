/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The quick writers against printf, in buffers of every size. */
#include <stdlib.h>

#include "base/pen.h"
#include "support.h"

#define FORMAT "a%s, %" PRIu64 "%u and %s%s."

static const uint64_t numbers[] = {0, 9, 10, 99, 100, 999, 1000, (uint64_t)1 << 32, UINT64_MAX};
static const char *const strings[] = {"", "x", "fifteen letters", "sixteen  letters",
				      "more than sixteen letters, and 100% plain"};

START_TEST(a_pen_writes_and_cuts_as_printf_does)
{
	const char *string = strings[_i % COUNT_OF(strings)];
	uint64_t number = numbers[_i / COUNT_OF(strings)];

	for (size_t size = 1; size < 200; size++) {
		/* On the heap and no larger, so that AddressSanitizer sees any excess. */
		char *quick = malloc(size), *slow = malloc(size);
		struct text put = text_open(quick, size), added = text_open(slow, size);

		for (unsigned turn = 0; turn < 2; turn++) {
			text_put_joined(&put, "; ", FORMAT, string, number, turn, "it", string);
			text_join(&added, "; ", FORMAT, string, number, turn, "it", string);
			ck_assert_str_eq(quick, slow);
			ck_assert(put.length == strlen(slow) && put.cut == added.cut);
		}
		free(quick);
		free(slow);
	}
}
END_TEST

START_TEST(a_pen_leaves_a_buffer_of_no_size_alone)
{
	char byte = 'x';
	struct text text = text_open(&byte, 0);

	text_put(&text, "%u", 7U);
	ck_assert(byte == 'x' && text.cut && !text.length);
}
END_TEST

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
	tcase_add_loop_test(tests, a_pen_writes_and_cuts_as_printf_does, 0,
			    COUNT_OF(strings) * COUNT_OF(numbers));
	tcase_add_test(tests, a_pen_leaves_a_buffer_of_no_size_alone);
	tcase_add_test(tests, quoted_text_stays_on_its_line_and_within_its_quotes);
}
