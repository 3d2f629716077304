/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Looks through a batch script for a step that would fail, or get less, if the job's tasks got more
 * CPUs. This is no shell: it sees only what the script spells out.
 */
#include "base/arith.h"
#include "base/size.h"
#include "base/slice.h"
#include "partcap.h"
#include "sbatch/steps.h"

#define MOST_BYTES (256 << 10)
#define JOB_CPUS "SLURM_CPUS_PER_TASK"

enum step_cpus {
	CPUS_INHERITED,
	CPUS_OF_JOB, /* by naming the job's variable */
	CPUS_OWN,
};

struct step {
	bool one_thread, exact;
	bool has_memory, has_memory_per_cpu; /* any option of its own for memory, and that one */
	enum step_cpus cpus;
	uint64_t tasks; /* 0 unless it gives a number */
};

struct script_reader {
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
static bool next_word(struct script_reader *reader, struct slice *word)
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
static bool read_option(struct script_reader *reader, struct slice word, const char *name,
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
static void read_step(struct script_reader *reader, struct step *step)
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
		else if (slice_is(word, "--exact") || slice_is(word, "--exclusive"))
			step->exact = true;
		else if (read_option(reader, word, "--mem-per-cpu", &value))
			step->has_memory = step->has_memory_per_cpu = true;
		else if (read_option(reader, word, "--mem", &value) ||
			 read_option(reader, word, "--mem-per-gpu", &value))
			step->has_memory = true;
		else if (takes_value(word))
			next_word(reader, &value);
	}
}

static uint32_t flags_for_threads(const struct step *step, const partcap_request *request)
{
	uint64_t tasks = or_else(request->tasks, or_else(request->min_nodes, 1) *
							 or_else(request->tasks_per_node, 1));

	if (step->cpus == CPUS_OWN)
		return step->one_thread ? 0 : STEP_INHERITS_THREADS;
	/*
	 * Steps take their CPUs from the job only where it names some. A step with few of the tasks
	 * can use the cores of the others.
	 */
	if (!step->one_thread || !request->cpus_per_task ||
	    (step->tasks && step->tasks <= tasks / 2))
		return 0;
	return step->cpus == CPUS_OF_JOB ? PARTCAP_STEP_NAMES_CPUS : PARTCAP_STEP_INHERITS_CPUS;
}

static uint32_t flags_for_memory(const struct step *step)
{
	if (step->cpus == CPUS_OWN)
		return step->has_memory ? 0 : STEP_FIXES_CPUS;
	if (step->has_memory_per_cpu)
		return step->cpus == CPUS_OF_JOB ? STEP_MEMORY_NAMES_CPUS
						 : STEP_MEMORY_INHERITS_CPUS;
	return step->exact && !step->has_memory && step->cpus == CPUS_INHERITED ? STEP_IS_EXACT : 0;
}

/* What the commands so far have shown. */
struct script_findings {
	struct step exported; /* what the script's variables give each later step */
	bool has_step, runs_file;
	uint32_t flags;
};

/* Words that can stand before a command's own name. */
static bool precedes_command(struct slice word)
{
	return contains(word, "=") || strchr("-0123456789", *word.start) ||
	       list_has("exec,time,env,nice,nohup,timeout,if,then,else,elif,do,while,until,{,!",
			word);
}

/* A name from the PATH is taken for an installed program, which starts no step. */
static bool may_be_script(struct slice command)
{
	return contains(command, "/") || *command.start == '$' || ends_with(command, ".sh") ||
	       ends_with(command, ".py") || starts_with(command, "python") ||
	       list_has("sh,bash,zsh,ksh,csh,tcsh,source,.,eval,perl,make,parallel,xargs", command);
}

static void read_command(struct script_reader *reader, struct script_findings *found,
			 const partcap_request *request)
{
	struct slice word, value;
	bool prints = false, named = false;

	while (next_word(reader, &word)) {
		struct step step = found->exported;

		prints |= slice_is(word, "echo") || slice_is(word, "printf");
		if (prints)
			continue;
		if (!named && !precedes_command(word)) {
			named = true;
			found->runs_file |= may_be_script(word);
		}
		/* These start their tasks through one step that takes all of each node. */
		found->has_step |= ends_with(word, "mpirun") || ends_with(word, "mpiexec");
		if (slice_is(word, "parallel") || slice_is(word, "xargs"))
			found->flags |= STEPS_SIDE_BY_SIDE;
		if (contains(word, "=") && read_option(reader, word, "SLURM_HINT", &value)) {
			found->exported.one_thread = hint_idles_threads(value);
		} else if (contains(word, "=") &&
			   read_option(reader, word, "SRUN_CPUS_PER_TASK", &value)) {
			found->exported.cpus = cpus_named(value);
		} else if (slice_is(word, "srun") || ends_with(word, "/srun") ||
			   ends_with(word, "=srun")) {
			read_step(reader, &step);
			found->has_step = true;
			found->flags |= flags_for_threads(&step, request) | flags_for_memory(&step);
		}
	}
}

/* An & that is no part of &&, >&, &> or |&. */
static bool sends_to_background(const char *script, const char *at)
{
	return *at == '&' && at > script && !strchr("&<>|", at[-1]) && at[1] != '&' && at[1] != '>';
}

void partcap_infer_steps(partcap_request *request, const char *script, const char *hint)
{
	struct script_findings found = {0};
	struct script_reader reader = {script, script};

	if (hint_idles_threads(slice_of(hint)))
		request->flags |= PARTCAP_HINT_EXPORTED;
	if (!script) {
		/* Only the first component of a het job carries the script. */
		if (request->client == PARTCAP_CLIENT_BATCH &&
		    request->flags & PARTCAP_HET_FOLLOWER)
			request->flags |= STEPS_UNSEEN;
		return;
	}
	/* No rewrite changes what the steps of such a job get. */
	if (request->memory.kind == PARTCAP_MEMORY_PER_NODE && !request->cpus_per_task &&
	    !request->threads_per_core)
		return;
	reader.end += strnlen(script, MOST_BYTES);
	for (; reader.at < reader.end; reader.at++) {
		read_command(&reader, &found, request);
		if (sends_to_background(script, reader.at))
			found.flags |= STEPS_SIDE_BY_SIDE;
	}
	request->flags |= found.flags | (found.runs_file && !found.has_step ? STEPS_UNSEEN : 0);
}
