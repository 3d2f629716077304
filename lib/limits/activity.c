/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "activity.h"

#include <stdlib.h>
#include <string.h>

#include "arith.h"
#include "file.h"
#include "hostlist.h"
#include "token.h"

#define ACTIVITY_SIZE_LIMIT ((size_t)1 << 30)
#define FIELD(name)                                                                                \
	{                                                                                          \
#name, offsetof(partcap_request, name)                                             \
	}

struct field {
	const char *key;
	size_t offset;
};

static const struct field counts[] = {
	FIELD(flags),
	FIELD(min_nodes),
	FIELD(max_nodes),
	FIELD(tasks),
	FIELD(tasks_per_node),
	FIELD(tasks_per_socket),
	FIELD(tasks_per_core),
	FIELD(tasks_per_gpu),
	FIELD(cpus_per_task),
	FIELD(cpus_per_node),
	FIELD(min_cpus),
	FIELD(max_cpus),
	FIELD(sockets_per_node),
	FIELD(threads_per_core),
	FIELD(user),
};

static const struct field texts[] = {
	FIELD(tres_per_job),  FIELD(tres_per_node),   FIELD(tres_per_socket), FIELD(tres_per_task),
	FIELD(cpus_per_tres), FIELD(memory_per_tres), FIELD(nodes),	      FIELD(exclude),
	FIELD(constraint),    FIELD(prefer),	      FIELD(account),	      FIELD(qos),
	FIELD(reservation),   FIELD(licenses),
};

static const char *const memory_keys[] = {NULL, "memory_per_node", "memory_per_cpu"};

json_t *activity_request_json(const partcap_request *request)
{
	json_t *object = json_object();

	for (size_t i = 0; i < COUNT_OF(counts); i++) {
		uint32_t count = *(const uint32_t *)((const char *)request + counts[i].offset);

		if (count)
			json_object_set_new(object, counts[i].key, fact_count(count));
	}
	for (size_t i = 0; i < COUNT_OF(texts); i++) {
		const char *text = *(const char *const *)((const char *)request + texts[i].offset);

		if (text && *text)
			json_object_set_new(object, texts[i].key, document_text(text));
	}
	if (request->memory.kind)
		json_object_set_new(object, memory_keys[request->memory.kind],
				    fact_count(request->memory.mb));
	return object;
}

partcap_request activity_request(const json_t *job)
{
	const json_t *object = json_object_get(job, "request");
	partcap_request request = {.partition = fact_text_at(job, "partition")};

	for (size_t i = 0; i < COUNT_OF(counts); i++)
		*(uint32_t *)((char *)&request + counts[i].offset) =
			narrow(fact_count_at(object, counts[i].key));
	for (size_t i = 0; i < COUNT_OF(texts); i++)
		*(const char **)((char *)&request + texts[i].offset) =
			json_string_value(json_object_get(object, texts[i].key));
	for (partcap_memory_kind kind = PARTCAP_MEMORY_PER_NODE; kind < COUNT_OF(memory_keys);
	     kind++)
		if (json_object_get(object, memory_keys[kind]))
			request.memory =
				(partcap_memory){kind, fact_count_at(object, memory_keys[kind])};
	return request;
}

static bool check_hold(const struct place *hold)
{
	static const char *const keys[] = {"node",	"cpus", "threads_per_core",
					   "memory_mb", "gres", NULL};
	struct place cpus = place_member(hold, "cpus"), memory = place_member(hold, "memory_mb");
	uint64_t count;

	return place_object(hold, keys) && place_count(&cpus, 0, UINT32_MAX, &count) &&
	       place_count(&memory, 0, INT64_MAX, &count);
}

/* `list` must be a list of objects that each have `key` as text. */
static bool check_list(const struct place *list, const char *key,
		       bool (*check)(const struct place *))
{
	if (!json_is_array(list->value))
		return place_expected(list, "a list, as `partcap status --save-jobs` writes it");
	for (size_t i = 0; i < json_array_size(list->value); i++) {
		struct place item = place_item(list, i), name = place_member(&item, key);

		if (!json_is_string(name.value))
			return place_expected(&name, "text in quotes");
		if (check && !check(&item))
			return false;
	}
	return true;
}

static bool check_job(const struct place *job)
{
	struct place holds = place_member(job, "holds");

	return !holds.value || check_list(&holds, "node", check_hold);
}

json_t *activity_load(const char *file, partcap_error *error)
{
	size_t length;
	char *text = file_read(file, ACTIVITY_SIZE_LIMIT, &length, error);
	struct place root, jobs, nodes;
	bool parsed = text && document_parse(text, length, file, error, &root);

	free(text);
	if (!parsed)
		return NULL;
	jobs = place_member(&root, "jobs");
	nodes = place_member(&root, "nodes");
	if (document_version(&root, ACTIVITY_VERSION) && check_list(&jobs, "id", check_job) &&
	    check_list(&nodes, "name", NULL))
		return root.value;
	json_decref(root.value);
	return NULL;
}

uint64_t gres_count_gpus(const char *gres, struct slice type)
{
	struct gpu_stock stock;
	uint64_t count = 0;

	while (tres_next_stock(&gres, &stock))
		if (stock.unit == GPU_WHOLE && (!type.length || slice_equal(type, stock.type)))
			count = plus(count, stock.count);
	return count;
}

int64_t activity_hold(const partcap_cluster *cluster, const json_t *hold, uint64_t *amounts)
{
	int64_t node = cluster_find_node(cluster, slice_of(fact_text_at(hold, "node")));
	uint64_t core;

	if (node < 0)
		return -1;
	/* Even where Slurm counts threads, no other job gets the rest of a core. */
	core = cluster->shapes[cluster->nodes[node].shape].first.threads;
	amounts[PARTCAP_CPUS] =
		core * div_up(fact_count_at(hold, "cpus"),
			      min_of(or_else(fact_count_at(hold, "threads_per_core"), core), core));
	amounts[PARTCAP_MEMORY] = fact_count_at(hold, "memory_mb");
	amounts[PARTCAP_GPUS] = gres_count_gpus(fact_text_at(hold, "gres"), slice_of(NULL));
	return node;
}

/* False if the job holds more than it is charged. */
static bool book_tokens(struct seat *seat, const json_t *job, const uint64_t *held)
{
	bool covered = true;

	for (partcap_resource r = 0; seat && r < PARTCAP_RESOURCES; r++) {
		uint64_t charged;

		if (!seat->queue->has_token[r])
			continue;
		charged =
			token_amount(fact_text_at(job, "tokens"), token_name(seat->queue, r).text);
		seat->tokens[r] = plus(seat->tokens[r], charged);
		covered &= held[r] <= charged;
	}
	return covered;
}

json_t *activity_book(const json_t *activity, struct ledger *ledger)
{
	json_t *notes = json_array(), *job, *hold;
	size_t index, at, astray = 0, estimated = 0, uncharged = 0;

	json_array_foreach(json_object_get(activity, "jobs"), index, job) {
		const struct queue *queue =
			site_find(ledger->site, slice_of(fact_text_at(job, "partition")));

		bool covered = true;

		estimated += fact_true_at(job, "estimated");
		json_array_foreach(json_object_get(job, "holds"), at, hold) {
			uint64_t amounts[PARTCAP_RESOURCES];
			int64_t node = activity_hold(ledger->site->cluster, hold, amounts);

			astray += node < 0;
			if (node < 0)
				continue;
			ledger_add(ledger, (uint32_t)node, queue, amounts);
			covered &= book_tokens(ledger_seat(ledger, (uint32_t)node, queue), job,
					       amounts);
		}
		uncharged += !covered;
	}
	if (uncharged)
		json_array_append_new(
			notes, fact_format("Slurm does not count %s towards a share, for lack of "
					   "tokens: exempt, or older than the policy.",
					   word_count(uncharged, "running job").text));
	if (fact_true_at(activity, "jobs_hidden"))
		json_array_append_new(notes, json_string("PrivateData may hide other users' jobs, "
							 "which are then not counted. Run this as "
							 "an operator or as SlurmUser."));
	if (astray)
		json_array_append_new(
			notes, fact_format("Jobs hold %s that the snapshot lacks; take a new "
					   "one with `partcap snapshot`.",
					   word_count(astray, "node").text));
	if (estimated)
		json_array_append_new(notes,
				      fact_format("For %s Slurm gave only totals, which are spread "
						  "evenly over the nodes.",
						  word_count(estimated, "job").text));
	return notes;
}

const json_t *activity_find_job(const json_t *activity, const char *id)
{
	json_t *job, *found = NULL;
	size_t index;

	json_array_foreach(json_object_get(activity, "jobs"), index, job) {
		const char *label = fact_text_at(job, "label");

		/* An array's waiting tasks are one record, labelled like a host list: 12_[3-9]. */
		if (!strcmp(fact_text_at(job, "id"), id) || !strcmp(label, id))
			return job;
		if (strchr(label, '[') && hostlist_has(label, id))
			found = job;
	}
	return found;
}
