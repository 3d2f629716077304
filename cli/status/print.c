/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The status as bars. On a large cluster it shows the fullest nodes only. */
#include <string.h>

#include "base/arith.h"
#include "common/print.h"
#include "status/status.h"

#define BAR_WIDTH 10
#define FEW_NODES 12
#define FEW_FLAGS 5

const struct flag_kind flag_kinds[] = {
	{"breach", "Breaches", false},
	{"cannot-see", "Not everything can be seen", true},
	{"policy-broken", "The policy file cannot be used", true},
	{"gpus-stranded", "Stranded GPUs", false},
	{"gpus-idle-while-jobs-wait", "Nodes with idle GPUs while GPU jobs wait", false},
	{"job-predates-policy", "Queued jobs that predate the policy", false},
	{"alloc-tres-differs", "Nodes whose AllocTRES disagrees with their jobs", false},
};

size_t status_count_flags(const json_t *status, const char *code)
{
	size_t index, count = 0;
	json_t *flag;

	json_array_foreach(json_object_get(status, "flags"), index, flag)
		count += !strcmp(member_text(flag, "code"), code);
	return count;
}

static struct word word_ratio(partcap_resource resource, uint64_t used, uint64_t limit)
{
	unsigned shift = resource != PARTCAP_MEMORY ? 0
			 : limit >> 20 >= 10	    ? 20
			 : limit >> 10		    ? 10
						    : 0;
	const char *unit = resource != PARTCAP_MEMORY ? "" : shift == 20 ? "T" : shift ? "G" : "M";
	struct word word;

	snprintf(word.text, sizeof(word.text), "%" PRIu64 "/%" PRIu64 "%s",
		 used > limit ? div_up(used, 1U << shift) : used >> shift, limit >> shift, unit);
	return word;
}

/* What a table of bars is about. */
struct bars {
	const char *partition; /* NULL for the share of gpu_nodes, which has no GPU */
	bool lends;
	int name_width, widths[PARTCAP_RESOURCES];
};

static void print_bars(const struct bars *bars, const char *name, const json_t *row)
{
	uint64_t used[PARTCAP_RESOURCES], limit[PARTCAP_RESOURCES];

	member_amounts(row, "in_share", used);
	member_amounts(row, "limit", limit);
	print_part(PLAIN, "  %-*s", bars->name_width, name);
	for (partcap_resource r = 0; r < (bars->partition ? PARTCAP_RESOURCES : PARTCAP_GPUS);
	     r++) {
		bool over = used[r] > limit[r], breach = over && !bars->lends;
		int filled =
			over ? BAR_WIDTH
			     : (int)max_of(div_down(used[r] * BAR_WIDTH, limit[r]), used[r] > 0);
		const char *marks = bars->lends ? "++++++++++" : "!!!!!!!!!!";
		enum tint tint = used[r] < limit[r] ? GOOD : WARNING;

		fputs("  [", stdout);
		print_part(breach ? BAD : tint, "%.*s", filled, over ? marks : "##########");
		printf("%.*s] ", BAR_WIDTH - filled, "..........");
		print_part(breach ? BAD : PLAIN, "%-*s", r == PARTCAP_GPUS ? 0 : bars->widths[r],
			   word_ratio(r, used[r], limit[r]).text);
	}
	if (!bars->partition)
		print_part(member_count(row, "stranded") ? WARNING : PLAIN,
			   "  %" PRIu64 " busy, %" PRIu64 " ready, %" PRIu64 " stranded",
			   member_count(row, "busy"), member_count(row, "ready"),
			   member_count(row, "stranded"));
	putchar('\n');
}

static json_t *row_json(const json_t *node, json_t *held)
{
	uint64_t used[PARTCAP_RESOURCES], limit[PARTCAP_RESOURCES], has[PARTCAP_RESOURCES];
	double fullness = 0;

	member_amounts(held, "in_share", used);
	member_amounts(held, "share", limit);
	member_amounts(node, "has", has);
	for (int r = 0; r < PARTCAP_RESOURCES; r++) {
		double part;

		limit[r] = min_of(limit[r], has[r]);
		part = limit[r] ? (double)used[r] / (double)limit[r] : 2.0 * (double)used[r];
		fullness = part > fullness ? part : fullness;
	}
	return json_pack("{s:o, s:O, s:O, s:s, s:O, s:o, s:f}", "busy",
			 json_of_count(minus(has[PARTCAP_GPUS], member_count(node, "free_gpus"))),
			 "ready", json_object_get(node, "ready_gpus"), "stranded",
			 json_object_get(node, "stranded_gpus"), "node", member_text(node, "node"),
			 "in_share", json_object_get(held, "in_share"), "limit",
			 json_of_amounts(limit), "fullness", fullness);
}

static json_t *rows_of(const json_t *status, const char *partition)
{
	json_t *rows = json_array(), *node, *held;
	size_t index, at;

	json_array_foreach(json_object_get(status, "nodes"), index, node) {
		if (!partition && json_object_get(node, "cpu_jobs"))
			json_array_append_new(rows,
					      row_json(node, json_object_get(node, "cpu_jobs")));
		json_array_foreach(json_object_get(node, "partitions"), at, held)
			if (partition && !strcmp(member_text(held, "partition"), partition))
				json_array_append_new(rows, row_json(node, held));
	}
	return rows;
}

static void print_heading(const json_t *status, const json_t *partition, size_t nodes)
{
	const char *name = member_text(partition, "partition"),
		   *mode = member_text(partition, "mode");
	const char *owner = member_text(partition, "shares_with"),
		   *totals = member_text(partition, "totals");
	const json_t *other;
	size_t index;

	print_part(BOLD, "%s (%s, ", name, word_count(nodes, "node").text);
	if (!strcmp(mode, "off"))
		print_part(BOLD, "no rules");
	else
		print_part(BOLD, "mode %s", mode);
	if (*totals && strcmp(totals, "ratio") != 0)
		print_part(BOLD, ", totals %s", totals);
	if (member_is_true(partition, "borrows"))
		print_part(BOLD, ", borrows what is idle");
	json_array_foreach(json_object_get(status, "partitions"), index, other) {
		const char *others_owner = member_text(other, "shares_with");

		if (other != partition &&
		    !strcmp(*others_owner ? others_owner : member_text(other, "partition"),
			    *owner ? owner : name))
			print_part(BOLD, ", counted with %s", member_text(other, "partition"));
	}
	print_line(BOLD, ")");
}

static void print_lent(const json_t *status)
{
	uint64_t lent[PARTCAP_RESOURCES], total[PARTCAP_RESOURCES] = {0};
	const json_t *node;
	size_t index;

	json_array_foreach(json_object_get(status, "nodes"), index, node) {
		member_amounts(node, "lent", lent);
		for (int r = 0; r < PARTCAP_RESOURCES; r++)
			total[r] = plus(total[r], lent[r]);
	}
	for (int r = 0; r < PARTCAP_RESOURCES; r++)
		total[r] = or_else(total[r], PARTCAP_UNCAPPED);
	if (total[PARTCAP_CPUS] != PARTCAP_UNCAPPED || total[PARTCAP_MEMORY] != PARTCAP_UNCAPPED)
		printf("Lent: %s.\n", word_amounts(total).text);
}

/* `total` has the sums over all of the nodes. */
static void print_table_of_bars(struct bars bars, const json_t *status, const json_t *total,
				bool all)
{
	json_t *rows = rows_of(status, bars.partition), *sums = json_deep_copy(total), *row;
	size_t count = json_array_size(rows), shown = count, index;
	uint64_t limit[PARTCAP_RESOURCES];

	if (!all && count > FEW_NODES) {
		sort_by_member(rows, "fullness");
		shown = strcmp(member_text(total, "mode"), "off") ? FEW_NODES - 2 : 0;
	}
	bars.name_width = (int)strlen("all nodes");
	json_array_foreach(rows, index, row) {
		if (index < shown)
			bars.name_width = (int)max_of((size_t)bars.name_width,
						      strlen(member_text(row, "node")));
		for (const char *const *key = (const char *[]){"busy", "ready", "stranded", NULL};
		     *key; key++)
			member_add(sums, *key, member_count(row, *key));
	}
	member_amounts(total, "limit", limit);
	for (partcap_resource r = 0; r < PARTCAP_RESOURCES; r++)
		bars.widths[r] = (int)max_of(strlen(word_ratio(r, limit[r], limit[r]).text), 10);
	printf("  %-*s  %-*s  %-*s  GPUs\n", bars.name_width, "", BAR_WIDTH + 3 + bars.widths[0],
	       "CPUs", BAR_WIDTH + 3 + bars.widths[1], "memory");
	if (count != 1)
		print_bars(&bars, "all nodes", sums);
	for (size_t i = 0; i < shown; i++)
		print_bars(&bars, member_text(json_array_get(rows, i), "node"),
			   json_array_get(rows, i));
	if (shown && shown < count)
		printf("  ... and %zu nodes that are no fuller; --all shows them\n", count - shown);
	putchar('\n');
	json_decref(sums);
	json_decref(rows);
}

static void print_floor(const json_t *type)
{
	const char *name = member_text(type, "type");

	print_part(PLAIN, "%g of %.0f %s%sGPUs are ready. Loans must leave %g",
		   (double)(uint64_t)(member_number(type, "ready") * 10 + 0.5) / 10,
		   member_number(type, "all"), name, *name ? " " : "",
		   member_number(type, "floor"));
	if (member_number(type, "wanted") > 0)
		printf(", and %g more for waiting jobs", member_number(type, "wanted"));
	puts(".");
}

static void print_gpu_nodes(const json_t *status, const json_t *gpu_nodes, bool all)
{
	bool lends = member_is_true(gpu_nodes, "lends");
	const json_t *type;
	size_t index;

	print_line(BOLD, "Jobs without a GPU (%s with GPUs, mode %s%s)",
		   word_count(member_count(gpu_nodes, "nodes"), "node").text,
		   member_text(gpu_nodes, "mode"), lends ? ", + is a loan" : "");
	print_table_of_bars((struct bars){.lends = lends}, status, gpu_nodes, all);
	json_array_foreach(json_object_get(gpu_nodes, "gpu_types"), index, type)
		if (lends)
			print_floor(type);
}

static uint64_t count_stranded(const json_t *status)
{
	uint64_t count = 0;
	const json_t *node;
	size_t index;

	json_array_foreach(json_object_get(status, "nodes"), index, node)
		count += member_count(node, "stranded_gpus");
	return count;
}

static void print_flags(const json_t *status, const struct flag_kind *kind, bool all)
{
	size_t count = status_count_flags(status, kind->code), index, shown = 0;
	json_t *flag;

	if (!count)
		return;
	if (!strcmp(kind->code, "gpus-stranded"))
		print_line(WARNING, "%s: %" PRIu64 ", on %s [%s]", kind->title,
			   count_stranded(status), word_count(count, "node").text, kind->code);
	else if (kind->is_single)
		print_line(BAD, "%s [%s]", kind->title, kind->code);
	else
		print_line(kind == flag_kinds ? BAD : WARNING, "%s: %zu [%s]", kind->title, count,
			   kind->code);
	json_array_foreach(json_object_get(status, "flags"), index, flag)
		if (!strcmp(member_text(flag, "code"), kind->code) && (all || shown++ < FEW_FLAGS))
			print_wrapped("  ", member_text(flag, "message"));
	if (shown > FEW_FLAGS)
		printf("  ... and %zu more; --all shows them\n", count - FEW_FLAGS);
}

void status_print(const json_t *status, bool all)
{
	const json_t *gpu_nodes = json_object_get(status, "gpu_nodes"), *partition;
	size_t index;

	if (gpu_nodes)
		print_gpu_nodes(status, gpu_nodes, all);
	json_array_foreach(json_object_get(status, "partitions"), index, partition) {
		/* Beside gpu_nodes, a partition matters only where it has a share of its own. */
		if (gpu_nodes && !all && !*member_text(partition, "totals") &&
		    !*member_text(partition, "shares_with"))
			continue;
		print_heading(status, partition, member_count(partition, "nodes"));
		print_table_of_bars((struct bars){.partition = member_text(partition, "partition")},
				    status, partition, all);
	}
	print_lent(status);
	for (size_t i = 0; i < FLAG_KINDS; i++)
		print_flags(status, &flag_kinds[i], all);
	if (!json_array_size(json_object_get(status, "flags")))
		print_line(GOOD, "%s, and no GPU is stranded.",
			   gpu_nodes ? "No share is breached"
				     : "Every partition is within its share");
	print_notes("Notes", json_object_get(status, "notes"));
}
