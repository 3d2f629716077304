/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds sbatch's options among words. getopt_long() keeps global state, so it is not used. */
#include <string.h>

#include "base/arith.h"
#include "sbatch/sbatch.h"

enum takes_value {
	NEVER,
	ALWAYS,
	ATTACHED, /* only in the same word */
};

static const struct spelling {
	const char *name;
	char letter;
	enum takes_value takes;
	enum sbatch_option option;
	uint32_t since;
} spellings[] = {
	{"constraint", 'C', ALWAYS, OPT_CONSTRAINT, 0},
	{"core-spec", 'S', ALWAYS, OPT_CORE_SPEC, 0},
	{"thread-spec", 0, ALWAYS, OPT_CORE_SPEC, 0},
	{"cores-per-socket", 0, ALWAYS, OPT_CORES_PER_SOCKET, 0},
	{"cpus-per-gpu", 0, ALWAYS, OPT_CPUS_PER_GPU, 0},
	{"cpus-per-task", 'c', ALWAYS, OPT_CPUS_PER_TASK, 0},
	{"distribution", 'm', ALWAYS, OPT_DISTRIBUTION, 0},
	{"exclusive", 0, ATTACHED, OPT_EXCLUSIVE, 0},
	{"gpus", 'G', ALWAYS, OPT_GPUS, 0},
	{"gpus-per-node", 0, ALWAYS, OPT_GPUS_PER_NODE, 0},
	{"gpus-per-socket", 0, ALWAYS, OPT_GPUS_PER_SOCKET, 0},
	{"gpus-per-task", 0, ALWAYS, OPT_GPUS_PER_TASK, 0},
	{"gres", 0, ALWAYS, OPT_GRES, 0},
	{"gres-flags", 0, ALWAYS, OPT_GRES_FLAGS, 0},
	{"hint", 0, ALWAYS, OPT_HINT, 0},
	{"mem", 0, ALWAYS, OPT_MEM, 0},
	{"mem-per-cpu", 0, ALWAYS, OPT_MEM_PER_CPU, 0},
	{"mem-per-gpu", 0, ALWAYS, OPT_MEM_PER_GPU, 0},
	{"mincpus", 0, ALWAYS, OPT_MINCPUS, 0},
	{"extra-node-info", 'B', ALWAYS, OPT_NODE_INFO, 0},
	{"nodefile", 'F', ALWAYS, OPT_NODEFILE, 0},
	{"nodelist", 'w', ALWAYS, OPT_NODELIST, 0},
	{"nodes", 'N', ALWAYS, OPT_NODES, 0},
	{"overcommit", 'O', NEVER, OPT_OVERCOMMIT, 0},
	{"oversubscribe", 's', NEVER, OPT_OVERSUBSCRIBE, 0},
	{"partition", 'p', ALWAYS, OPT_PARTITION, 0},
	{"segment", 0, ALWAYS, OPT_SEGMENT, 2405},
	{"sockets-per-node", 0, ALWAYS, OPT_SOCKETS_PER_NODE, 0},
	{"spread-job", 0, NEVER, OPT_SPREAD, 0},
	{"ntasks", 'n', ALWAYS, OPT_TASKS, 0},
	{"ntasks-per-core", 0, ALWAYS, OPT_TASKS_PER_CORE, 0},
	{"ntasks-per-gpu", 0, ALWAYS, OPT_TASKS_PER_GPU, 0},
	{"ntasks-per-tres", 0, ALWAYS, OPT_TASKS_PER_GPU, 0},
	{"ntasks-per-node", 0, ALWAYS, OPT_TASKS_PER_NODE, 0},
	{"tasks-per-node", 0, ALWAYS, OPT_TASKS_PER_NODE, 0},
	{"ntasks-per-socket", 0, ALWAYS, OPT_TASKS_PER_SOCKET, 0},
	{"threads-per-core", 0, ALWAYS, OPT_THREADS_PER_CORE, 0},
	{"tres-per-task", 0, ALWAYS, OPT_TRES_PER_TASK, 2302},
	{"account", 'A', ALWAYS, OPT_ACCOUNT, 0},
	{"exclude", 'x', ALWAYS, OPT_EXCLUDE, 0},
	{"job-name", 'J', ALWAYS, OPT_NAME, 0},
	{"prefer", 0, ALWAYS, OPT_PREFER, 0},
	{"qos", 'q', ALWAYS, OPT_QOS, 0},
	{"reboot", 0, NEVER, OPT_REBOOT, 0},
	{"reservation", 0, ALWAYS, OPT_RESERVATION, 0},
	{"uid", 0, ALWAYS, OPT_UID, 0},
	{"wrap", 0, ALWAYS, OPT_WRAP, 0},
	/* Known, so that values are skipped and abbreviations are as ambiguous as in sbatch. */
	{"acctg-freq", 0, ALWAYS, OPT_IGNORED, 0},
	{"array", 'a', ALWAYS, OPT_IGNORED, 0},
	{"autocomplete", 0, ALWAYS, OPT_IGNORED, 2302},
	{"batch", 0, ALWAYS, OPT_IGNORED, 0},
	{"bb", 0, ALWAYS, OPT_IGNORED, 0},
	{"bbf", 0, ALWAYS, OPT_IGNORED, 0},
	{"begin", 'b', ALWAYS, OPT_IGNORED, 0},
	{"chdir", 'D', ALWAYS, OPT_IGNORED, 0},
	{"cluster", 0, ALWAYS, OPT_IGNORED, 0},
	{"cluster-constraint", 0, ALWAYS, OPT_IGNORED, 0},
	{"clusters", 'M', ALWAYS, OPT_IGNORED, 0},
	{"comment", 0, ALWAYS, OPT_IGNORED, 0},
	{"consolidate-segments", 0, NEVER, OPT_IGNORED, 2511},
	{"container", 0, ALWAYS, OPT_IGNORED, 0},
	{"container-id", 0, ALWAYS, OPT_IGNORED, 2302},
	{"container-type", 0, ALWAYS, OPT_IGNORED, 2605},
	{"context", 0, ALWAYS, OPT_IGNORED, 0},
	{"contiguous", 0, NEVER, OPT_CONTIGUOUS, 0},
	{"cpu-freq", 0, ALWAYS, OPT_IGNORED, 0},
	{"deadline", 0, ALWAYS, OPT_IGNORED, 0},
	{"delay-boot", 0, ALWAYS, OPT_IGNORED, 0},
	{"dependency", 'd', ALWAYS, OPT_IGNORED, 0},
	{"error", 'e', ALWAYS, OPT_IGNORED, 0},
	{"export", 0, ALWAYS, OPT_IGNORED, 0},
	{"export-file", 0, ALWAYS, OPT_IGNORED, 0},
	{"external", 0, NEVER, OPT_IGNORED, 2505},
	{"extra", 0, ALWAYS, OPT_IGNORED, 2302},
	{"get-user-env", 0, ATTACHED, OPT_IGNORED, 0},
	{"gid", 0, ALWAYS, OPT_IGNORED, 0},
	{"gpu-bind", 0, ALWAYS, OPT_IGNORED, 0},
	{"gpu-freq", 0, ALWAYS, OPT_IGNORED, 0},
	{"help", 'h', NEVER, OPT_IGNORED, 0},
	{"hold", 'H', NEVER, OPT_IGNORED, 0},
	{"ignore-pbs", 0, NEVER, OPT_IGNORED, 0},
	{"input", 'i', ALWAYS, OPT_IGNORED, 0},
	{"kill-on-invalid-dep", 0, ALWAYS, OPT_IGNORED, 0},
	{"licenses", 'L', ALWAYS, OPT_LICENSES, 0},
	{"mail-type", 0, ALWAYS, OPT_IGNORED, 0},
	{"mail-user", 0, ALWAYS, OPT_IGNORED, 0},
	{"mcs-label", 0, ALWAYS, OPT_IGNORED, 0},
	{"mem-bind", 0, ALWAYS, OPT_IGNORED, 0},
	{"mem-update", 0, ALWAYS, OPT_IGNORED, 2605},
	{"network", 0, ALWAYS, OPT_IGNORED, 0},
	{"nice", 0, ATTACHED, OPT_IGNORED, 0},
	{"no-kill", 'k', ATTACHED, OPT_IGNORED, 0},
	{"no-requeue", 0, NEVER, OPT_IGNORED, 0},
	{"oom-kill-step", 0, ATTACHED, OPT_IGNORED, 2411},
	{"open-mode", 0, ALWAYS, OPT_IGNORED, 0},
	{"output", 'o', ALWAYS, OPT_IGNORED, 0},
	{"parsable", 0, NEVER, OPT_IGNORED, 0},
	{"power", 0, ALWAYS, OPT_IGNORED, 0},
	{"priority", 0, ALWAYS, OPT_IGNORED, 0},
	{"profile", 0, ALWAYS, OPT_IGNORED, 0},
	{"propagate", 0, ATTACHED, OPT_IGNORED, 0},
	{"quiet", 'Q', NEVER, OPT_IGNORED, 0},
	{"requeue", 0, ATTACHED, OPT_IGNORED, 0},
	{"resources", 0, ALWAYS, OPT_IGNORED, 2511},
	{"resv-ports", 0, ATTACHED, OPT_IGNORED, 2405},
	{"signal", 0, ALWAYS, OPT_IGNORED, 0},
	{"spread-segments", 0, NEVER, OPT_IGNORED, 2511},
	{"stepmgr", 0, NEVER, OPT_IGNORED, 2405},
	{"switches", 0, ALWAYS, OPT_IGNORED, 0},
	{"test-only", 0, NEVER, OPT_IGNORED, 0},
	{"time", 't', ALWAYS, OPT_IGNORED, 0},
	{"time-min", 0, ALWAYS, OPT_IGNORED, 0},
	{"tmp", 0, ALWAYS, OPT_IGNORED, 0},
	{"tres-bind", 0, ALWAYS, OPT_IGNORED, 2311},
	{"usage", 0, NEVER, OPT_IGNORED, 0},
	{"use-min-nodes", 0, NEVER, OPT_IGNORED, 0},
	{"verbose", 'v', NEVER, OPT_IGNORED, 0},
	{"version", 'V', NEVER, OPT_IGNORED, 0},
	{"wait", 'W', NEVER, OPT_IGNORED, 0},
	{"wait-all-nodes", 0, ALWAYS, OPT_IGNORED, 0},
	{"wckey", 0, ALWAYS, OPT_IGNORED, 0},
};

struct scan {
	const char *const *words;
	int count, *at;
	uint32_t release;
	struct sbatch_values *values;
	partcap_error *error;
};

const char *sbatch_option_name(enum sbatch_option option)
{
	const struct spelling *spelling = spellings;

	while (spelling->option != option)
		spelling++;
	return spelling->name;
}

static bool abbreviates(const struct scan *scan, struct slice name, const struct spelling *spelling)
{
	return spelling->since <= scan->release &&
	       !strncmp(spelling->name, name.start, name.length);
}

/* Returns how many options `name` can stand for, and one of them in `*found`. */
static size_t find_long(const struct scan *scan, struct slice name, const struct spelling **found)
{
	size_t matches = 0;

	for (const struct spelling *one = spellings; one < spellings + COUNT_OF(spellings); one++) {
		if (*one->name != *name.start || !abbreviates(scan, name, one))
			continue;
		*found = one;
		if (!one->name[name.length])
			return 1;
		matches++;
	}
	return matches;
}

static bool refuse_ambiguous(const struct scan *scan, struct slice name)
{
	char names[400];
	struct text list = text_open(names, sizeof(names));

	for (const struct spelling *one = spellings; one < spellings + COUNT_OF(spellings); one++)
		if (abbreviates(scan, name, one))
			text_join(&list, ", ", "--%s", one->name);
	return error_set(scan->error, "--%s is ambiguous: %s", word_safe(name).text, names);
}

/* Only the plugin knows whether its option takes a value, so this goes by what else the word can
 * be. */
static bool next_word_is_value(const struct scan *scan)
{
	const char *next = *scan->at < scan->count ? scan->words[*scan->at] : NULL;
	bool may_be_script = !scan->values->from_script && !scan->values->of[OPT_WRAP] &&
			     *scan->at + 1 == scan->count;

	return next && *next != '-' && strcmp(next, ":") != 0 && !may_be_script;
}

/* sbatch takes any long option that a SPANK plugin of the site registers. */
static void pass_over(const struct scan *scan, struct slice name, bool has_value)
{
	const char *value =
		!has_value && next_word_is_value(scan) ? scan->words[(*scan->at)++] : NULL;

	if (scan->values->notes)
		text_join(scan->values->notes, "\n",
			  "--%s is not an option of sbatch %u.%02u, so it is passed over%s%s. "
			  "Unless a SPANK plugin adds it, sbatch refuses the job.",
			  word_safe(name).text, scan->release / 100, scan->release % 100,
			  value ? " with its value " : "", word_safe(slice_of(value)).text);
}

static bool take_value(const struct scan *scan, const struct spelling *spelling, const char *value)
{
	if (!value && spelling->takes == ALWAYS) {
		if (*scan->at == scan->count)
			return error_set(scan->error, "--%s needs a value", spelling->name);
		value = scan->words[(*scan->at)++];
	}
	scan->values->of[spelling->option] = value ? value : "";
	scan->values->turn[spelling->option] = ++scan->values->turns;
	return true;
}

static bool scan_long(const struct scan *scan, const char *word)
{
	struct slice name = {word, strcspn(word, "=")};
	const struct spelling *spelling = NULL;
	size_t matches = find_long(scan, name, &spelling);
	const char *value = word[name.length] ? word + name.length + 1 : NULL;

	if (matches > 1 || !name.length)
		return refuse_ambiguous(scan, name);
	if (!matches) {
		pass_over(scan, name, value);
		return true;
	}
	if (value && spelling->takes == NEVER)
		return error_set(scan->error, "--%s takes no value", spelling->name);
	return take_value(scan, spelling, value);
}

static bool scan_letters(const struct scan *scan, const char *word)
{
	for (const char *letter = word + 1; *letter; letter++) {
		const struct spelling *one = spellings;

		while (one < spellings + COUNT_OF(spellings) && one->letter != *letter)
			one++;
		if (one == spellings + COUNT_OF(spellings))
			return error_set(scan->error, "%s is not an option of sbatch",
					 word_safe(slice_of(word)).text);
		if (one->takes != NEVER)
			return take_value(scan, one, letter[1] ? letter + 1 : NULL);
		scan->values->of[one->option] = "";
	}
	return true;
}

bool sbatch_scan(const char *const *words, int count, int *at, uint32_t release,
		 struct sbatch_values *values, partcap_error *error)
{
	const struct scan scan = {words, count, at, release, values, error};

	while (*at < count && words[*at][0] == '-' && words[*at][1]) {
		const char *word = words[(*at)++];

		if (!strcmp(word, "--"))
			break;
		if (!(word[1] == '-' ? scan_long(&scan, word + 2) : scan_letters(&scan, word)))
			return false;
	}
	return true;
}
