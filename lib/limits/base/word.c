/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "base/word.h"

#include <string.h>

#include "base/text.h"

const char *const resource_keys[] = {"cpus", "memory_mb", "gpus"};

struct word word_size(uint64_t mb)
{
	struct word word;
	struct text text = text_open(word.text, sizeof(word.text));

	text_add(&text, "%" PRIu64 "%s", mb % 1024 ? mb : mb / 1024,
		 !mb	     ? ""
		 : mb % 1024 ? "M"
			     : "G");
	return word;
}

struct word word_size_rough(uint64_t mb)
{
	struct word word;
	struct text text = text_open(word.text, sizeof(word.text));

	if (mb < 1024 || mb % 1024 == 0)
		return word_size(mb);
	text_add(&text, "%" PRIu64 ".%02" PRIu64 "G", mb / 1024, mb % 1024 * 100 / 1024);
	return word;
}

struct word word_count(uint64_t count, const char *noun)
{
	struct word word;
	struct text text = text_open(word.text, sizeof(word.text));

	text_add(&text, "%" PRIu64 " %s%s", count, noun, count == 1 ? "" : "s");
	return word;
}

struct word word_amount(partcap_resource resource, uint64_t amount)
{
	if (resource == PARTCAP_MEMORY)
		return word_size_rough(amount);
	return word_count(amount, resource == PARTCAP_CPUS ? "CPU" : "GPU");
}

struct word word_safe(struct slice value)
{
	const unsigned char *bytes = (const unsigned char *)value.start;
	struct word word;
	size_t in = 0, out = 0;

	while (in < value.length && out < sizeof(word.text) - 4) {
		size_t control = text_control_length(bytes + in, value.length - in);

		word.text[out++] = (char)(control ? '?' : bytes[in]);
		in += control ? control : 1;
	}
	if (in < value.length) {
		/* Never cut inside a character. */
		while (out && (bytes[in--] & 0xc0) == 0x80)
			out--;
		memcpy(word.text + out, "...", 3);
		out += 3;
	}
	word.text[out] = '\0';
	return word;
}
