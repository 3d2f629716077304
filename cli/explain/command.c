/* SPDX-License-Identifier: GPL-2.0-or-later */
/* partcap explain: the verdict on one job, with its arithmetic. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "explain/job.h"
#include "common/print.h"

static void print_footprint(const char *lead, const json_t *footprint)
{
	printf("    %-14s", lead);
	for (partcap_resource r = 0; r < PARTCAP_RESOURCES; r++) {
		const json_t *range = json_object_get(footprint, resource_keys[r]);
		uint64_t least = member_count(range, "least"), most = member_count(range, "most");

		fputs(r ? ", " : "", stdout);
		if (least < most && r == PARTCAP_MEMORY)
			printf("%s to ", word_size_rough(least).text);
		else if (least < most)
			printf("%" PRIu64 " to ", least);
		fputs(word_amount(r, most).text, stdout);
	}
	putchar('\n');
}

static void print_share(const json_t *shape)
{
	print_part(PLAIN, "    %-14s%s", "share", word_amounts_at(shape, "share").text);
	if (*member_text(shape, "shares_with"))
		print_part(PLAIN, ", together with %s", member_text(shape, "shares_with"));
	if (json_object_get(shape, "keep_per_gpu"))
		printf(" for all jobs without a GPU\n    %-14s%s for each GPU", "keep",
		       word_amounts_at(shape, "keep_per_gpu").text);
	else if (!member_is_true(shape, "gpu_nodes") &&
		 !strcmp(member_text(shape, "totals"), "exact"))
		fputs(" (exact totals)", stdout);
	putchar('\n');
}

static void print_shape(const json_t *shape)
{
	const json_t *lines = json_object_get(shape, "arithmetic");

	putchar('\n');
	print_line(BOLD, "  %s on %s (%s each)", word_at(shape, "partition").text,
		   word_at(shape, "nodes").text, word_amounts_at(shape, "node").text);
	print_share(shape);
	print_footprint("as asked", json_object_get(shape, "footprint"));
	for (size_t i = 0; i < json_array_size(lines); i++)
		printf("    %-14s%s\n", "", json_string_value(json_array_get(lines, i)));
	if (!member_is_true(shape, "lands"))
		printf("    %-14sSlurm would not start it on these nodes\n", "");
	if (json_object_get(shape, "after_edits"))
		print_footprint("after edits", json_object_get(shape, "after_edits"));
}

static const char *effect_of(const json_t *verdict, const json_t *shapes)
{
	const char *mode = member_text(verdict, "mode");

	for (size_t i = 0; !strcmp(mode, "off") && i < json_array_size(shapes); i++)
		if (member_is_true(json_array_get(shapes, i), "gpu_nodes"))
			return "";
	if (!strcmp(mode, "off"))
		return " (no rule applies)";
	if (!strcmp(mode, "enforce") || !strcmp(member_text(verdict, "verdict"), "accept"))
		return "";
	return !strcmp(mode, "warn") ? " (in mode warn the job passes, and its owner is told)"
				     : " (in mode dry-run the job passes, and this is logged)";
}

static void print_verdict(const json_t *verdict, const json_t *shapes)
{
	const char *outcome = member_text(verdict, "verdict"), *field;
	json_t *edits = json_object_get(verdict, "edits"), *value;

	fputs("Verdict:  ", stdout);
	print_part(tint_of_verdict(outcome), "%s", outcome);
	printf(" [%s]%s\n", member_text(verdict, "code"), effect_of(verdict, shapes));
	print_wrapped("          ", member_text(verdict, "message"));
	if (!json_object_size(edits))
		return;
	fputs("Edits:   ", stdout);
	json_object_foreach(edits, field, value) {
		if (json_is_string(value))
			print_part(PLAIN, " %s=%s", field, json_string_value(value));
		else
			printf(" %s=%" PRIu64, field, member_count(edits, field));
	}
	putchar('\n');
	print_wrapped("Runs as:  ", member_text(verdict, "rewritten"));
}

static void print_component(const json_t *component)
{
	const char *request = member_text(component, "request");
	size_t index;
	json_t *item;

	print_wrapped("Request:  ", *request ? request : "(all defaults)");
	json_array_foreach(json_object_get(component, "by_mode"), index, item)
		print_verdict(item, json_object_get(component, "shapes"));
	json_array_foreach(json_object_get(component, "shapes"), index, item)
		print_shape(item);
}

static void print(const json_t *result)
{
	const json_t *components = json_object_get(result, "components");

	if (!components)
		print_component(result);
	for (size_t i = 0; i < json_array_size(components); i++) {
		fputs(i ? "\n" : "", stdout);
		print_line(BOLD, "Component %zu", i);
		print_component(json_array_get(components, i));
	}
	print_notes("Notes", json_object_get(result, "notes"));
}

/* The same options then give the same answer for everybody. */
static void note_environment(json_t *result)
{
	for (char **entry = environ; *entry; entry++)
		if (!strncmp(*entry, "SBATCH_", 7))
			json_array_append_new(json_object_get(result, "notes"),
					      json_of_format("sbatch would also read %.*s from the "
							     "environment; explain does not.",
							     (int)strcspn(*entry, "="), *entry));
}

static enum status run(const struct options *options)
{
	int skip = options->argc && !strcmp(options->argv[0], "sbatch");
	struct setting setting;
	const char *fault = NULL;
	partcap_error error;
	json_t *result;

	if (!cli_open_setting(&setting, options, LIVE_OR_SAVED))
		return STATUS_UNUSABLE;
	/* A policy on trial comes before its wrapper. */
	if (options->policy)
		fault = cli_assume_wrapper(&setting);
	result = job_explain(&setting, options->argc - skip,
			     (const char *const *)options->argv + skip, "", &error);
	cli_close_setting(&setting);
	if (!result)
		return cli_fail("%s", error.text);
	if (fault)
		json_array_append_new(
			json_object_get(result, "notes"),
			json_of_format(
				"This assumes the wrapper, which the policy needs. At present %s.",
				fault));
	note_environment(result);
	return cli_present(options, result, print,
			   !strcmp(member_text(result, "verdict"), "reject") ? STATUS_FINDING
									     : STATUS_WELL);
}

const struct command command_explain = {
	"explain",
	"say what would become of one job, without submitting it",
	"Usage: partcap explain [--policy FILE] [--cluster SNAPSHOT] [--json]\n"
	"                       -- SBATCH-OPTIONS [SCRIPT]\n"
	"\n"
	"Says whether a job would be accepted, rewritten or rejected, without submitting\n"
	"it, and how much it would hold of each kind of node. It reads options, #SBATCH\n"
	"lines and heterogeneous jobs as the cluster's sbatch does.\n"
	"\n"
	"Exit status: 0 accepted or rewritten, 1 rejected, 2 unreadable input.\n"
	"\n"
	"Examples:\n"
	"  partcap explain -- -p cpu -c2 --mem=100G\n"
	"  partcap explain --policy new.json --cluster site.json -- train.sh\n"
	"  partcap explain -- -p cpu -n8 : -p gpu --gpus=1\n",
	run,
	{NULL}};
