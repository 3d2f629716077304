/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Looks through a batch script for a step that would die if the job's tasks got more CPUs. This is
 * no shell: it sees only what the script spells out.
 */
#include "base/arith.h"
#include "base/size.h"
#include "base/slice.h"
#include "partcap.h"

#define MOST_BYTES (256 << 10)
#define JOB_CPUS "SLURM_CPUS_PER_TASK"

enum step_cpus {
	CPUS_INHERITED,
	CPUS_OF_JOB, /* by naming the job's variable */
	CPUS_OWN,
};

struct step {
	bool one_thread;
	enum step_cpus cpus;
	uint64_t tasks; /* 0 unless it gives a number */
};

struct reader {
	const char *at, *end;
};

static bool starts_with(struct slice word, const char *start)
{
	return word.length >= strlen(start) && !memcmp(word.start, start, strlen(start));
}

static bool contains(struct slice word, const char *part)
{
	return memmem(word.start, word.length, part, strlen(part)) != NULL;
}

static bool ends_with(struct slice word, const char *end)
{
	return word.length >= strlen(end) &&
	       !memcmp(word.start + word.length - strlen(end), end, strlen(end));
}

/* False at the end of a command, which it does not pass. Quotes count as blanks. */
static bool next_word(struct reader *reader, struct slice *word)
{
	const char *at = reader->at;

	while (at < reader->end && (strchr(" \t\r\"'", *at) || *at == '\\'))
		at += *at == '\\' && at[1] == '\n' ? 2 : 1;
	if (at < reader->end && *at == '#')
		at += strcspn(at, "\n");
	*word = (struct slice){at, at < reader->end ? strcspn(at, " \t\r\"'\\\n;|&()`") : 0};
	reader->at = at + word->length;
	return word->length > 0;
}

/* The value of `word` if it is that option; it may be the next word. */
static bool read_option(struct reader *reader, struct slice word, const char *name,
			struct slice *value)
{
	size_t length = strlen(name);

	if (!starts_with(word, name))
		return false;
	if (word.length > length && word.start[length] == '=')
		length++;
	else if (word.length > length && starts_with(word, "--"))
		return false;
	*value = (struct slice){word.start + length, word.length - length};
	return value->length || next_word(reader, value);
}

static bool hint_idles_threads(struct slice hint)
{
	return contains(hint, "nomultithread") || contains(hint, "_bound");
}

/* Sockets, cores and threads, as in 2:8:1. */
static bool layout_idles_threads(struct slice layout)
{
	return ends_with(layout, ":1") && memchr(layout.start, ':', layout.length - 2);
}

static enum step_cpus cpus_named(struct slice value)
{
	return contains(value, JOB_CPUS) ? CPUS_OF_JOB : CPUS_OWN;
}

/* The common options whose value can be the next word, which is then not srun's program. */
static bool takes_value(struct slice option)
{
	return list_has("-A,-C,-D,-G,-J,-e,-i,-m,-o,-p,-t,-w,-x,--chdir,--constraint,--container,"
			"--cpu-bind,--cpu_bind,--distribution,--error,--export,--gpu-bind,--gpus,--"
			"gres,--input,"
			"--job-name,--mem-bind,--mpi,--nodelist,--output,--exclude",
			option);
}

/* Reads srun's options, up to its program. */
static void read_step(struct reader *reader, struct step *step)
{
	struct slice word, value;

	while (next_word(reader, &word) && strchr("-$0123456789", *word.start)) {
		if (read_option(reader, word, "--hint", &value))
			step->one_thread = hint_idles_threads(value);
		else if (read_option(reader, word, "--threads-per-core", &value))
			step->one_thread = slice_is(value, "1");
		else if (read_option(reader, word, "-B", &value) ||
			 read_option(reader, word, "--extra-node-info", &value))
			step->one_thread = layout_idles_threads(value);
		else if (read_option(reader, word, "-c", &value) ||
			 read_option(reader, word, "--cpus-per-task", &value))
			step->cpus = cpus_named(value);
		else if (read_option(reader, word, "-n", &value) ||
			 read_option(reader, word, "--ntasks", &value))
			digits_parse(&value.start, value.start + value.length, &step->tasks);
		else if (takes_value(word))
			next_word(reader, &value);
	}
}

static uint32_t flags_of(const struct step *step, const partcap_request *request)
{
	uint64_t tasks = or_else(request->tasks, or_else(request->min_nodes, 1) *
							 or_else(request->tasks_per_node, 1));

	/* A step with few of the tasks can use the cores of the others. */
	if (!step->one_thread || step->cpus == CPUS_OWN ||
	    (step->tasks && step->tasks <= tasks / 2))
		return 0;
	return step->cpus == CPUS_OF_JOB ? PARTCAP_STEP_NAMES_CPUS : PARTCAP_STEP_INHERITS_CPUS;
}

/* `exported` has what the script's variables give each later step. */
static void read_command(struct reader *reader, struct step *exported, partcap_request *request)
{
	struct slice word, value;
	bool prints = false;

	while (next_word(reader, &word)) {
		struct step step = *exported;

		prints |= slice_is(word, "echo") || slice_is(word, "printf");
		if (prints)
			continue;
		if (contains(word, "=") && read_option(reader, word, "SLURM_HINT", &value)) {
			exported->one_thread = hint_idles_threads(value);
		} else if (contains(word, "=") &&
			   read_option(reader, word, "SRUN_CPUS_PER_TASK", &value)) {
			exported->cpus = cpus_named(value);
		} else if (slice_is(word, "srun") || ends_with(word, "/srun")) {
			read_step(reader, &step);
			request->flags |= flags_of(&step, request);
		}
	}
}

static bool mentions_threads(struct slice script)
{
	return hint_idles_threads(script) || contains(script, "--threads-per-core") ||
	       contains(script, "-B") || contains(script, "--extra-node-info");
}

void partcap_infer_steps(partcap_request *request, const char *script, const char *hint)
{
	struct step exported = {0};
	struct reader reader = {script, script};

	if (hint_idles_threads(slice_of(hint)))
		request->flags |= PARTCAP_HINT_EXPORTED;
	/* Steps take their CPUs from the job only where it names some. */
	if (!script || !request->cpus_per_task)
		return;
	reader.end += strnlen(script, MOST_BYTES);
	if (!mentions_threads((struct slice){script, (size_t)(reader.end - script)}))
		return;
	for (; reader.at < reader.end; reader.at++)
		read_command(&reader, &exported, request);
}
