/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Why a node is too full for a job: which jobs hold what it lacks, and whether they should. */
#include "usage/scheduler.h"
#include "usage/sides.h"
#include "why/why.h"

/* Who holds one resource of one node, as the waiting job sees it. */
struct shortage {
	const partcap_site *site;
	const char *node;
	partcap_resource resource;
	int side; /* the waiting job's */
	uint64_t needs, free;
	uint64_t own, borrowed, others; /* held by its side, by borrowers and by all other sides */
	uint64_t rest;			/* what the other sides' shares leave of the node */
	int largest;			/* of the other sides, the one that holds most */
	uint64_t of_largest;
	uint64_t gpus, node_gpus; /* the job's, and all of the node's */
	bool asks_for_gpus, wants_all;
};

static uint64_t held_by(const struct ledger_node *ledger, int side, partcap_resource resource)
{
	uint64_t sum = 0;

	for (const struct node_alloc *alloc = ledger->allocs;
	     alloc < ledger->allocs + ledger->alloc_count; alloc++)
		if (alloc->standing.side == side &&
		    !(alloc->is_suspended && resource == PARTCAP_CPUS))
			sum = plus(sum, alloc->amounts[resource]);
	return sum;
}

static void add_side(struct shortage *shortage, const struct ledger_node *ledger, int side)
{
	uint64_t held = held_by(ledger, side, shortage->resource);

	if (side == shortage->side || !held)
		return;
	shortage->others = plus(shortage->others, held);
	shortage->rest = minus(shortage->rest, ledger_limit(ledger, side, shortage->resource));
	if (held > shortage->of_largest) {
		shortage->largest = side;
		shortage->of_largest = held;
	}
}

static struct shortage shortage_on(const struct inquiry *inquiry,
				   const struct partition_usage *held)
{
	const struct queued_job *job = &inquiry->waiting;
	const struct node_usage *on_node = &job->usage->nodes[held->node];
	const struct node_room *room = &inquiry->rooms[held->node];
	partcap_resource r = scarcest(room->lacking);
	struct shortage shortage = {.site = job->usage->site,
				    .node = job->usage->site->cluster->nodes[held->node].name,
				    .resource = r,
				    .side = side_on_node(on_node, held, job->standing),
				    .needs = max_of(room->needs.of[r], 1),
				    .free = queued_job_finds(job, on_node, r),
				    .borrowed = held_by(on_node->ledger, SIDE_BORROWERS, r),
				    .rest = on_node->has[r],
				    .gpus = room->needs.of[PARTCAP_GPUS],
				    .node_gpus = on_node->has[PARTCAP_GPUS],
				    .asks_for_gpus = job->resolved.gpus.count,
				    .wants_all = r == PARTCAP_MEMORY &&
						 resolved_wants_all_memory(&job->resolved)};

	shortage.own = held_by(on_node->ledger, shortage.side, r);
	add_side(&shortage, on_node->ledger, SIDE_REST);
	for (size_t i = 0; i < on_node->ledger->side_count; i++)
		add_side(&shortage, on_node->ledger, on_node->ledger->sides[i].side);
	return shortage;
}

static bool may_preempt_borrowers(const struct inquiry *inquiry, const struct node_usage *on_node)
{
	const struct partition *own = inquiry->waiting.partition;
	bool may = own->settings->preempt_type == PARTCAP_PREEMPT_BY_QOS;

	for (size_t i = 0; i < on_node->partition_count; i++)
		may |= partition_borrows(on_node->partitions[i].partition) &&
		       partition_preempts(own, on_node->partitions[i].partition);
	return may;
}

/* "On n1, where GPUs are idle, it needs 30G, but only 10G is free". */
static void add_arithmetic(const struct shortage *shortage, struct text *text)
{
	partcap_resource r = shortage->resource;

	text_add(text, "On %s%s it needs %s%s, but the node has only %s free", shortage->node,
		 shortage->asks_for_gpus && r != PARTCAP_GPUS ? ", where GPUs are idle," : "",
		 word_amount(r, shortage->needs).text,
		 shortage->wants_all
			 ? " (all the memory: it has --mem=0, or no --mem and no default)"
			 : "",
		 word_amount(r, shortage->free).text);
}

/* For a job that belongs in what the shares leave, and would fit if their jobs were gone. */
static void answer_beside_shares(const struct shortage *shortage, const char *sum,
				 struct why_answer *answer)
{
	partcap_resource r = shortage->resource;
	struct word holders = word_side(shortage->site, shortage->largest);
	uint64_t has = plus(plus(shortage->free, shortage->own),
			    plus(shortage->others, shortage->borrowed));
	uint64_t past = minus(shortage->others, minus(has, shortage->rest));

	if (!shortage->rest || (past && shortage->needs <= plus(shortage->free, past)))
		answer_set(answer, "nodes-full", THE_SPLIT, "%s: %s hold %s, %s.", sum,
			   holders.text, word_amount(r, shortage->of_largest).text,
			   past ? "which is more than their share"
				: "and no share keeps any from them");
	else if (shortage->needs > shortage->rest)
		answer_set(answer, "nodes-full", THE_SPLIT,
			   "%s. That request is more than the %s that the shares leave, so it "
			   "waits for %s to end.",
			   sum, word_amount(r, shortage->rest).text, holders.text);
	else if (shortage->gpus && times(shortage->needs, shortage->node_gpus) >
					   times(shortage->rest, shortage->gpus))
		answer_set(answer, "nodes-full", THE_SPLIT,
			   "%s. The shares leave each GPU %s, which is less than it asks for, and "
			   "other GPU jobs hold %s.",
			   sum, word_amount(r, shortage->rest / shortage->node_gpus).text,
			   word_amount(r, shortage->own).text);
	else
		answer_set(answer, "nodes-full", NOT_THE_SPLIT,
			   "%s: other GPU jobs hold %s, and the shares leave %s for all of them.%s",
			   sum, word_amount(r, shortage->own).text,
			   word_amount(r, shortage->rest).text,
			   r == PARTCAP_GPUS ? ""
					     : " \"per_gpu\" can limit what each GPU job takes.");
}

void answer_node_full(const struct inquiry *inquiry, const struct partition_usage *held,
		      struct why_answer *answer)
{
	struct shortage shortage = shortage_on(inquiry, held);
	partcap_resource r = shortage.resource;
	char sum[400];
	struct text text = text_open(sum, sizeof(sum));

	add_arithmetic(&shortage, &text);
	if (shortage.side == SIDE_BORROWERS)
		answer_set(answer, "nodes-full", NOT_THE_SPLIT,
			   "It only borrows what is idle, and too little is idle.");
	else if (shortage.borrowed && shortage.needs <= plus(shortage.free, shortage.borrowed))
		answer_set(
			answer, "lent", THE_SPLIT,
			"Other jobs have borrowed what it needs of %s. %s", shortage.node,
			may_preempt_borrowers(inquiry, &inquiry->waiting.usage->nodes[held->node])
				? "It starts once Slurm has preempted them; `partcap doctor` says "
				  "what can delay that."
				: "It cannot preempt them; `partcap doctor` has the fix.");
	else if (r == PARTCAP_GPUS && !shortage.others)
		answer_set(answer, "nodes-full", NOT_THE_SPLIT,
			   "Other jobs hold the GPUs that it needs.");
	else if (!shortage.others ||
		 shortage.needs > plus(shortage.free, plus(shortage.others, shortage.borrowed)))
		answer_set(answer, "nodes-full", NOT_THE_SPLIT,
			   "%s: other jobs hold the rest, and no share is in its way.", sum);
	else if (shortage.side == SIDE_REST)
		answer_beside_shares(&shortage, sum, answer);
	else
		answer_set(answer, "nodes-full", THE_SPLIT,
			   "%s. Its share does not hold it back, but %s hold %s.", sum,
			   word_side(shortage.site, shortage.largest).text,
			   word_amount(r, shortage.of_largest).text);
}
