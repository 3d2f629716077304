/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An sbatch command line and its script's #SBATCH lines, component by component. */
#include "sbatch/sbatch.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/size.h"

#define MAX_COMPONENTS 128 /* as in Slurm */

struct partcap_sbatch {
	char *strings; /* the script, cut into words, and copies of the arguments */
	/* The arguments, then the script's words. ":" separates components in both. */
	const char **words;
	int *lines; /* of each word of the script */
	int argc, count;
	char note_buffer[2048];
	struct text notes;
	size_t component_count;
	struct sbatch_component *components[MAX_COMPONENTS];
};

static bool is_separator(const char *word)
{
	return !strcmp(word, ":");
}

static bool fail_at(partcap_error *error, int line)
{
	partcap_error cause;

	if (!error)
		return false;
	cause = *error;
	error_set(error, "line %d of the script: %s", line, cause.text);
	error->line = line;
	return false;
}

static bool add_directive(partcap_sbatch *sbatch, char *rest, int line, partcap_error *error)
{
	bool unclosed = false;

	for (const char *word; !unclosed && (word = sbatch_next_word(&rest, &unclosed));) {
		if (is_separator(word))
			return error_set(error, "in a script, \"#SBATCH hetjob\" separates "
						"components, not \":\"");
		if (!strcasecmp(word, "hetjob") || !strcasecmp(word, "packjob"))
			word = ":";
		sbatch->lines[sbatch->count] = line;
		sbatch->words[sbatch->count++] = word;
	}
	return !unclosed || error_set(error, "a quote is not closed");
}

static char *note_encoding(char *script, struct text *notes)
{
	if (!strncmp(script, "\xef\xbb\xbf", 3)) {
		text_join(notes, "\n", "The script starts with a BOM, which sbatch refuses.");
		script += 3;
	}
	if (strchr(script, '\r'))
		text_join(notes, "\n", "The script has Windows line ends, which sbatch refuses.");
	if (strncmp(script, "#!", 2) != 0)
		text_join(notes, "\n", "The script does not start with #!, which sbatch requires.");
	return script;
}

static bool add_script(partcap_sbatch *sbatch, char *script, partcap_error *error)
{
	struct text *notes = &sbatch->notes;
	const char *ends = strchr(script, '\n') ? "\n" : "\r";
	int number = 0, first_command = 0;
	bool foreign = false;

	script = note_encoding(script, notes);
	for (char *line; (line = strsep(&script, ends));) {
		const char *text = line + strspn(line, " \t\r\v\f");
		bool directive = !strncmp(text, "#SBATCH", 7) || !strncmp(text, "#SLURM", 6);

		number++;
		if (directive && first_command) {
			text_join(notes, "\n",
				  "sbatch ignores #SBATCH from line %d on: it follows the command "
				  "on line %d.",
				  number, first_command);
			break;
		}
		if (directive && text != line)
			text_join(notes, "\n", "sbatch ignores line %d: it is indented.", number);
		else if (directive &&
			 !add_directive(sbatch, line + (line[2] == 'B' ? 7 : 6), number, error))
			return fail_at(error, number);
		if (*text && *text != '#' && !first_command)
			first_command = number;
		foreign |= !strncmp(line, "#PBS", 4) || !strncmp(line, "#BSUB", 5);
	}
	if (foreign)
		text_join(notes, "\n", "sbatch also reads #PBS and #BSUB lines; partcap does not.");
	return true;
}

static bool add_words(partcap_sbatch *sbatch, int argc, const char *const *argv, const char *script,
		      partcap_error *error)
{
	size_t size = slice_of(script).length + 1, words = (size_t)argc + size / 2 + 1;
	char *next;

	for (int i = 0; i < argc; i++)
		size += strlen(argv[i]) + 1;
	next = sbatch->strings = size < INT_MAX ? malloc(size) : NULL;
	sbatch->words = calloc(words, sizeof(*sbatch->words));
	sbatch->lines = calloc(words, sizeof(*sbatch->lines));
	if (!next || !sbatch->words || !sbatch->lines) {
		error_set(error, "out of memory");
		return false;
	}
	for (int i = 0; i < argc; i++) {
		sbatch->words[i] = next;
		next = mempcpy(next, argv[i], strlen(argv[i]) + 1);
	}
	sbatch->count = sbatch->argc = argc;
	return !script || add_script(sbatch, memcpy(next, script, strlen(script) + 1), error);
}

/* Steps over a separator, if one is next. */
static bool next_component(const char *const *words, int count, int *at)
{
	if (*at == count || !is_separator(words[*at]))
		return false;
	++*at;
	return true;
}

static bool scan_script(const partcap_sbatch *sbatch, int *at, uint32_t release,
			struct sbatch_values *values, partcap_error *error)
{
	values->from_script = true;
	if (!sbatch_scan(sbatch->words, sbatch->count, at, release, values, error))
		return fail_at(error, sbatch->lines[*at - 1]);
	values->from_script = false;
	if (*at == sbatch->count || is_separator(sbatch->words[*at]))
		return true;
	error_set(error, "\"%s\" is not an option", word_safe(slice_of(sbatch->words[*at])).text);
	return fail_at(error, sbatch->lines[*at]);
}

static bool add_component(partcap_sbatch *sbatch, struct sbatch_values *values, const char *script,
			  uint32_t release, partcap_error *error)
{
	struct sbatch_component *component;
	uint64_t user = 0;

	if (sbatch->component_count == MAX_COMPONENTS)
		return error_set(error, "a job has at most %d components", MAX_COMPONENTS);
	component = sbatch->components[sbatch->component_count++] = malloc(sizeof(*component));
	if (!component)
		return error_set(error, "out of memory");
	if (!sbatch_derive(values, release, component, error))
		return false;
	if (values->of[OPT_UID] && (!count_parse(values->of[OPT_UID], &user) || user >= UINT32_MAX))
		return error_set(error, "--uid=%s: give the number, as `id -u` prints it",
				 word_safe(slice_of(values->of[OPT_UID])).text);
	component->request.user = (uint32_t)user;
	if (sbatch->component_count > 1)
		component->request.flags |= PARTCAP_HET_FOLLOWER;
	script = script ? script : values->of[OPT_WRAP];
	partcap_infer_steps(&component->request, sbatch->component_count > 1 ? NULL : script, NULL);
	memset(values->of, 0, OPT_FIRST_INHERITED * sizeof(values->of[0]));
	return true;
}

static bool add_components(partcap_sbatch *sbatch, const char *script, uint32_t release,
			   partcap_error *error)
{
	struct sbatch_values values = {.notes = &sbatch->notes};
	int in_arguments = 0, in_script = sbatch->argc;
	bool more_arguments = true, more_script = true;

	while (more_arguments || more_script) {
		/* The command line comes second, and so wins. */
		if (!scan_script(sbatch, &in_script, release, &values, error) ||
		    (more_arguments && !sbatch_scan(sbatch->words, sbatch->argc, &in_arguments,
						    release, &values, error)) ||
		    !add_component(sbatch, &values, script, release, error))
			return false;
		more_script = next_component(sbatch->words, sbatch->count, &in_script);
		more_arguments = next_component(sbatch->words, sbatch->argc, &in_arguments);
	}
	return true;
}

int partcap_sbatch_find_script(int argc, const char *const *argv, uint32_t release)
{
	struct sbatch_values values = {0};
	int at = 0;

	do {
		if (!sbatch_scan(argv, argc, &at, release, &values, NULL))
			return argc;
	} while (next_component(argv, argc, &at));
	return at;
}

partcap_sbatch *partcap_sbatch_parse(int argc, const char *const *argv, const char *script,
				     uint32_t release, partcap_error *error)
{
	partcap_sbatch *sbatch = calloc(1, sizeof(*sbatch));

	if (!sbatch) {
		error_set(error, "out of memory");
		return NULL;
	}
	sbatch->notes = text_open(sbatch->note_buffer, sizeof(sbatch->note_buffer));
	if (add_words(sbatch, argc, argv, script, error) &&
	    add_components(sbatch, script, release, error))
		return sbatch;
	partcap_sbatch_destroy(sbatch);
	return NULL;
}

size_t partcap_sbatch_count(const partcap_sbatch *sbatch)
{
	return sbatch->component_count;
}

const partcap_request *partcap_sbatch_request(const partcap_sbatch *sbatch, size_t index)
{
	return index < sbatch->component_count ? &sbatch->components[index]->request : NULL;
}

const char *partcap_sbatch_notes(const partcap_sbatch *sbatch)
{
	return sbatch->note_buffer;
}

void partcap_sbatch_destroy(partcap_sbatch *sbatch)
{
	if (!sbatch)
		return;
	for (size_t i = 0; i < sbatch->component_count; i++)
		free(sbatch->components[i]);
	free(sbatch->lines);
	free(sbatch->words);
	free(sbatch->strings);
	free(sbatch);
}
