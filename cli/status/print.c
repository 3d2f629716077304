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
	{"breach", "Breaches"},
	{"gpus-stranded", "Stranded GPUs"},
	{"gpus-idle-while-jobs-wait", "Nodes with idle GPUs while GPU jobs wait"},
	{"job-predates-policy", "Queued jobs that predate the policy"},
	{"alloc-tres-differs", "Nodes whose AllocTRES disagrees with their jobs"},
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

static void print_bars(const char *name, int width, const json_t *row, const int *widths)
{
	uint64_t used[PARTCAP_RESOURCES], limit[PARTCAP_RESOURCES];

	member_amounts(row, "in_share", used);
	member_amounts(row, "limit", limit);
	print_part(PLAIN, "  %-*s", width, name);
	for (partcap_resource r = 0; r < PARTCAP_RESOURCES; r++) {
		bool over = used[r] > limit[r];
		int filled =
			over ? BAR_WIDTH
			     : (int)max_of(div_down(used[r] * BAR_WIDTH, limit[r]), used[r] > 0);

		fputs("  [", stdout);
		print_part(over			 ? BAD
			   : used[r] == limit[r] ? WARNING
						 : GOOD,
			   "%.*s", filled, over ? "!!!!!!!!!!" : "##########");
		printf("%.*s] ", BAR_WIDTH - filled, "..........");
		print_part(over ? BAD : PLAIN, "%-*s", r == PARTCAP_GPUS ? 0 : widths[r],
			   word_ratio(r, used[r], limit[r]).text);
	}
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
	return json_pack("{s:s, s:O, s:o, s:f}", "node", member_text(node, "node"), "in_share",
			 json_object_get(held, "in_share"), "limit", json_of_amounts(limit),
			 "fullness", fullness);
}

static json_t *rows_of(const json_t *status, const char *partition)
{
	json_t *rows = json_array(), *node, *held;
	size_t index, at;

	json_array_foreach(json_object_get(status, "nodes"), index, node)
		json_array_foreach(json_object_get(node, "partitions"), at, held)
			if (!strcmp(member_text(held, "partition"), partition))
				json_array_append_new(rows, row_json(node, held));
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
	if (total[PARTCAP_CPUS] || total[PARTCAP_MEMORY])
		printf("Lent to partitions that borrow: %s.\n", word_amounts(total).text);
}

static void print_partition(const json_t *status, const json_t *partition, bool all)
{
	json_t *rows = rows_of(status, member_text(partition, "partition"));
	bool ruled = strcmp(member_text(partition, "mode"), "off") != 0;
	size_t count = json_array_size(rows), shown = count;
	uint64_t limit[PARTCAP_RESOURCES];
	int width = 9, widths[PARTCAP_RESOURCES];

	if (!all && count > FEW_NODES) {
		sort_by_member(rows, "fullness");
		shown = ruled ? FEW_NODES - 2 : 0;
	}
	for (size_t i = 0; i < shown; i++)
		width = (int)max_of((size_t)width,
				    strlen(member_text(json_array_get(rows, i), "node")));
	member_amounts(partition, "limit", limit);
	for (partcap_resource r = 0; r < PARTCAP_RESOURCES; r++)
		widths[r] = (int)max_of(strlen(word_ratio(r, limit[r], limit[r]).text), 10);
	print_heading(status, partition, count);
	printf("  %-*s  %-*s  %-*s  GPUs\n", width, "", BAR_WIDTH + 3 + widths[0], "CPUs",
	       BAR_WIDTH + 3 + widths[1], "memory");
	if (count != 1)
		print_bars("all nodes", width, partition, widths);
	for (size_t i = 0; i < shown; i++)
		print_bars(member_text(json_array_get(rows, i), "node"), width,
			   json_array_get(rows, i), widths);
	if (shown && shown < count)
		printf("  ... and %zu nodes that are no fuller; --all shows them\n", count - shown);
	putchar('\n');
	json_decref(rows);
}

static void print_flags(const json_t *status, const struct flag_kind *kind, bool all)
{
	size_t count = status_count_flags(status, kind->code), index, shown = 0;
	json_t *flag;

	if (!count)
		return;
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
	json_t *partition;
	size_t index;

	json_array_foreach(json_object_get(status, "partitions"), index, partition)
		print_partition(status, partition, all);
	print_lent(status);
	for (size_t i = 0; i < FLAG_KINDS; i++)
		print_flags(status, &flag_kinds[i], all);
	if (!json_array_size(json_object_get(status, "flags")))
		print_line(GOOD, "Every partition is within its share, and no GPU is stranded.");
	print_notes("Notes", json_object_get(status, "notes"));
}
