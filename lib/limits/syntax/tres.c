/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "syntax/tres.h"

#include <ctype.h>
#include <string.h>

#include "base/arith.h"
#include "base/size.h"

static const char *const unit_names[] = {"gpu", "shard", "mps"};

struct item {
	struct slice name, type;
	uint64_t count;
	bool prefixed;
};

bool tres_count(struct slice text, uint64_t *count)
{
	const char *at = text.start, *end = at + text.length;
	uint64_t base = 1024;
	unsigned power;

	if (!digits_parse(&at, end, count))
		return false;
	if (at == end)
		return true;
	power = unit_power(*at++);
	if (end - at == 1 && toupper((unsigned char)*at) == 'B')
		base = 1000;
	else if (at != end && !(end - at == 2 && !strncasecmp(at, "ib", 2)))
		return false;
	*count = unit_scale(*count, base, power);
	return power > 0;
}

static struct slice slice_between(const char *start, const char *end)
{
	return (struct slice){start, (size_t)(end - start)};
}

/* Splits NAME[:TYPE][:COUNT], where "=" may stand before the count. */
static void split_item(struct slice text, struct item *item)
{
	const char *end = text.start + text.length, *first = end, *last = NULL, *equals = NULL;

	for (const char *at = text.start; at < end; at++) {
		if (*at == '=')
			equals = at;
		if (*at == ':' && !last)
			first = at;
		if (*at == ':')
			last = at;
	}
	last = equals ? equals : last;
	if (last && tres_count(slice_between(last + 1, end), &item->count))
		end = last;
	else
		item->count = 1;
	item->name = slice_between(text.start, first < end ? first : end);
	item->type = slice_between(first < end ? first + 1 : end, end);
}

static void read_item(struct slice text, struct item *item)
{
	/* Slurm looks for its prefix anywhere in an item, so this must too. */
	const char *end = text.start + text.length,
		   *prefix = memmem(text.start, text.length, "gres", 4);

	item->prefixed = prefix != NULL;
	if (item->prefixed) {
		prefix += 4;
		prefix += prefix < end && (*prefix == '/' || *prefix == ':');
		text = slice_between(prefix, end);
	}
	split_item(text, item);
}

static bool is_gpu(struct slice name)
{
	return slice_is(name, "gpu");
}

static bool read_unit(struct slice name, enum gpu_unit *unit)
{
	for (*unit = GPU_WHOLE; *unit < COUNT_OF(unit_names); ++*unit)
		if (slice_is(name, unit_names[*unit]))
			return true;
	return false;
}

static bool read_asks(const char *list, enum gpu_scope scope, struct gpu_request *gpus,
		      struct slice *text)
{
	while (list && slice_next(&list, text)) {
		struct gpu_ask *ask = gpus->asks;
		enum gpu_unit unit;
		struct item item;

		read_item(*text, &item);
		if (!item.count || !read_unit(item.name, &unit))
			continue;
		while (ask < gpus->asks + gpus->count &&
		       !(ask->unit == unit && slice_equal(ask->type, item.type)))
			ask++;
		if (ask == gpus->asks + MAX_GPU_KINDS)
			return false;
		if (ask == gpus->asks + gpus->count) {
			*ask = (struct gpu_ask){.unit = unit, .type = item.type};
			gpus->count++;
		}
		/* Of two items for one type Slurm keeps the last. */
		ask->count[scope] = item.count;
	}
	return true;
}

static bool read_amount(const char *list, uint64_t limit, uint64_t *amount, struct slice *text)
{
	while (list && slice_next(&list, text)) {
		struct item item;

		read_item(*text, &item);
		/* Slurm shows its own defaults in these fields, without the prefix. */
		if (!item.prefixed || !item.count)
			continue;
		if (!is_gpu(item.name) || item.type.length || item.count > limit)
			return false;
		*amount = item.count;
	}
	return true;
}

static bool has_overlong_list(const partcap_request *request, struct slice *bad)
{
	const char *lists[] = {request->tres_per_job,	 request->tres_per_node,
			       request->tres_per_socket, request->tres_per_task,
			       request->cpus_per_tres,	 request->memory_per_tres};

	for (size_t i = 0; i < COUNT_OF(lists); i++) {
		if (lists[i] && strnlen(lists[i], TRES_LIMIT + 1) > TRES_LIMIT) {
			*bad = (struct slice){lists[i], TRES_LIMIT + 1};
			return true;
		}
	}
	return false;
}

bool tres_parse_request(const partcap_request *request, struct gpu_request *gpus, struct slice *bad)
{
	gpus->count = gpus->cpus_each = gpus->memory_each = 0;

	if (has_overlong_list(request, bad))
		return false;
	return read_asks(request->tres_per_job, PER_JOB, gpus, bad) &&
	       read_asks(request->tres_per_node, PER_NODE, gpus, bad) &&
	       read_asks(request->tres_per_socket, PER_SOCKET, gpus, bad) &&
	       read_asks(request->tres_per_task, PER_TASK, gpus, bad) &&
	       /* Slurm keeps 16 bits of this one. */
	       read_amount(request->cpus_per_tres, UINT16_MAX - 2, &gpus->cpus_each, bad) &&
	       read_amount(request->memory_per_tres, UINT64_MAX, &gpus->memory_each, bad);
}

bool tres_next_gpus(const char **cursor, struct node_gpus *kind)
{
	struct slice text;

	while (slice_next_nested(cursor, &text)) {
		const char *sockets = memchr(text.start, '(', text.length);
		struct item item;

		split_item(sockets ? slice_between(text.start, sockets) : text, &item);
		if (!item.count || !read_unit(item.name, &kind->unit))
			continue;
		kind->type = item.type;
		kind->count = item.count;
		kind->sockets = slice_between(sockets ? sockets : text.start + text.length,
					      text.start + text.length);
		return true;
	}
	return false;
}

uint64_t gres_count_gpus(const char *gres, struct slice type)
{
	struct node_gpus kind;
	uint64_t count = 0;

	while (tres_next_gpus(&gres, &kind))
		if (kind.unit == GPU_WHOLE && (!type.length || slice_equal(type, kind.type)))
			count = plus(count, kind.count);
	return count;
}

void tres_set_cpus(const char *tres_per_task, uint64_t cpus, struct text *out)
{
	struct slice text;

	while (slice_next(&tres_per_task, &text)) {
		bool is_cpu = text.length > 4 && !strncasecmp(text.start, "cpu", 3) &&
			      (text.start[3] == ':' || text.start[3] == '=');

		if (out->length)
			text_add(out, ",");
		text_add_slice(out, (struct slice){text.start, is_cpu ? 4 : text.length});
		if (is_cpu)
			text_add(out, "%" PRIu64, cpus);
	}
}

void tres_add_ask(struct text *out, const struct gpu_ask *ask, uint64_t count)
{
	text_add(out, "%s%s%s:%" PRIu64, unit_names[ask->unit], ask->type.length ? ":" : "",
		 word_safe(ask->type).text, count);
}
