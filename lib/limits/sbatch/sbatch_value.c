/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Words and values as sbatch reads them, which is more strictly than a policy's are read. */
#include <ctype.h>
#include <string.h>

#include "base/arith.h"
#include "base/size.h"
#include "sbatch/sbatch.h"

bool sbatch_refuse_value(const struct sbatch_values *values, enum sbatch_option option,
			 const char *wanted, partcap_error *error)
{
	return error_set(error, "--%s=%s: sbatch takes %s", sbatch_option_name(option),
			 word_safe(slice_of(values->of[option])).text, wanted);
}

bool sbatch_keep_apart(const struct sbatch_values *values, enum sbatch_option one,
		       enum sbatch_option other, partcap_error *error)
{
	return !values->of[one] || !values->of[other] ||
	       error_set(error, "sbatch does not take --%s together with --%s",
			 sbatch_option_name(one), sbatch_option_name(other));
}

/* Returns what follows the number, or NULL if there is none. */
static const char *read_number(const char *text, uint64_t *number)
{
	text += strspn(text, " \t");
	text += *text == '+';
	return digits_parse(&text, text + strlen(text), number) ? text : NULL;
}

bool sbatch_read_count(const struct sbatch_values *values, enum sbatch_option option,
		       uint32_t least, uint32_t *count, partcap_error *error)
{
	/* All but the task count travel in 16 bits. */
	uint64_t number, most = option == OPT_TASKS ? INT32_MAX - 1 : UINT16_MAX - 2;
	const char *rest;
	char wanted[64];
	struct text text;

	if (!values->of[option])
		return true;
	rest = read_number(values->of[option], &number);
	if (rest && !*rest && number >= least && number <= most) {
		*count = (uint32_t)number;
		return true;
	}
	text = text_open(wanted, sizeof(wanted));
	text_add(&text, "a whole number from %" PRIu32 " to %" PRIu64, least, most);
	return sbatch_refuse_value(values, option, wanted, error);
}

bool sbatch_read_size(const struct sbatch_values *values, enum sbatch_option option, uint64_t *mb,
		      partcap_error *error)
{
	static const char units[] = "KMGT";
	const char *rest, *unit;

	if (!values->of[option])
		return true;
	rest = read_number(values->of[option], mb);
	unit = rest && *rest ? strchr(units, toupper((unsigned char)*rest)) : NULL;
	if (unit) {
		rest += 1 + (toupper((unsigned char)rest[1]) == 'B');
		*mb = unit == units ? div_up(*mb, 1024)
				    : times(*mb, (uint64_t)1 << 10 * (unit - units - 1));
	}
	return (rest && !*rest && *mb < INT64_MAX) ||
	       sbatch_refuse_value(values, option, "a whole number with K, M, G or T", error);
}

char *sbatch_next_word(char **line, bool *unclosed)
{
	char *in = *line, *word, *out, quote = '\0';

	while (isspace((unsigned char)*in))
		in++;
	for (word = out = in; *in && (quote || (!isspace((unsigned char)*in) && *in != '#'));
	     in++) {
		if (*in == '\\')
			*out++ = *(in += in[1] != '\0');
		else if (*in == quote)
			quote = '\0';
		else if (!quote && (*in == '"' || *in == '\''))
			quote = *in;
		else
			*out++ = *in;
	}
	*unclosed = quote != '\0';
	*line = *in == '#' ? in + strlen(in) : in + (*in != '\0');
	*out = '\0';
	return out > word ? word : NULL;
}
