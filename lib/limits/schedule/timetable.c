/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "schedule/timetable.h"

#include <string.h>

#include "base/size.h"

static uint64_t parameter(const char *parameters, const char *key, uint64_t otherwise)
{
	const char *at = strcasestr(parameters, key);
	uint64_t value;

	at = at ? at + strlen(key) : "";
	return digits_parse(&at, at + strlen(at), &value) && value && value < INT32_MAX ? value
											: otherwise;
}

void timetable_reset(struct timetable *timetable, const char *scheduler_parameters)
{
	const char *given = slice_of(scheduler_parameters).start;

	while (timetable->count)
		timetable_remove(timetable, timetable->count - 1);
	free(timetable->plans);
	*timetable = (struct timetable){
		.resolution = (int64_t)parameter(given, "bf_resolution=", 60),
		.window = 60 * (int64_t)parameter(given, "bf_window=", 1440),
		.plans_per_partition = parameter(given, "bf_job_part_count_reserve=", 0),
		.plans_past_limits = strcasestr(given, "assoc_limit_stop") != NULL};
}

static int side_of(const partcap_ledger *ledger, const struct partition *partition)
{
	return standing_of(ledger->site, partition, true, false).side;
}

/* What the jobs of a side that still run at `time` hold. Borrowers make way, so they never count.
 */
static struct amounts held_at(const struct ledger_node *node, int side, int64_t time)
{
	struct amounts sum = {{0}};

	for (size_t i = 0; i < node->hold_count; i++) {
		const struct hold *hold = &node->holds[i];
		const struct node_side *own = ledger_find_side(node, hold->standing.share);

		if (hold->standing.borrows || hold->ends <= time ||
		    side != (own && own->exact ? hold->standing.share : SIDE_REST))
			continue;
		for (int r = 0; r < PARTCAP_RESOURCES; r++)
			sum.of[r] = plus(sum.of[r], hold->amounts[r]);
	}
	return sum;
}

/* What a side can count on: the node, less the other shares and what is held where none is capped.
 */
static struct amounts size_of_side(const struct ledger_node *node, int side)
{
	const struct node_side *own = ledger_find_side(node, side);
	struct amounts size = shape_has(node->shape), rest = held_at(node, SIDE_REST, 0);

	for (const struct node_side *other = node->sides; other < node->sides + node->side_count;
	     other++) {
		struct amounts held;

		if (!other->exact || other == own)
			continue;
		held = held_at(node, other->side, 0);
		for (int r = 0; r < PARTCAP_RESOURCES; r++)
			size.of[r] = minus(size.of[r], ledger_caps(node, other->side, r)
							       ? other->share.of[r]
							       : held.of[r]);
	}
	for (int r = 0; own && r < PARTCAP_RESOURCES; r++)
		if (!ledger_caps(node, side, r))
			size.of[r] = minus(size.of[r], rest.of[r]);
	return size;
}

static bool stays_on_side(const struct ledger_node *node, int side, const struct planned_job *job,
			  int64_t time)
{
	const struct node_side *own = ledger_find_side(node, side);
	struct amounts size, held;

	if (job->needs_whole_nodes)
		return false;
	if (!node->is_split)
		return side == SIDE_REST;
	size = size_of_side(node, side);
	held = held_at(node, side, time);
	for (int r = 0; r < PARTCAP_RESOURCES; r++) {
		uint64_t total = plus(held.of[r], job->need.of[r]);

		/* The check keeps a side within its share, whatever the estimate says. */
		if (job->need.of[r] && min_of(total, own ? own->share.of[r] : total) > size.of[r])
			return false;
	}
	/* Where a share does not cap GPUs, its jobs compete for them with the rest of the node. */
	return !own || !job->need.of[PARTCAP_GPUS] || ledger_caps(node, side, PARTCAP_GPUS);
}

bool timetable_is_one_sided(const partcap_ledger *ledger, const struct planned_job *job,
			    const uint32_t *nodes, size_t count, int64_t start)
{
	int side = side_of(ledger, job->partition);
	bool split = false;

	for (size_t i = 0; i < count; i++) {
		const struct ledger_node *node = &ledger->nodes[nodes[i]];

		if (side != SIDE_BORROWERS && !stays_on_side(node, side, job, start))
			return false;
		split |= node->is_split;
	}
	return split;
}

bool timetable_add(struct timetable *timetable, const partcap_ledger *ledger,
		   const struct planned_job *job, uint32_t *nodes, size_t count, int64_t start)
{
	struct plan *plans =
		timetable->count < MAX_PLANS
			? array_grow(timetable->plans, timetable->count, sizeof(*plans))
			: NULL;

	if (!plans)
		return false;
	timetable->plans = plans;
	plans[timetable->count++] = (struct plan){
		*job, side_of(ledger, job->partition), start, start + job->length, nodes, count};
	return true;
}

bool timetable_keeps_last(const struct timetable *timetable, int64_t now)
{
	const struct plan *last = &timetable->plans[timetable->count - 1];
	uint64_t in_partition = 0;

	for (size_t i = 0; timetable->plans_per_partition && i < timetable->count; i++)
		in_partition += timetable->plans[i].job.partition == last->job.partition;
	return last->start <= now + timetable->window &&
	       in_partition <= timetable->plans_per_partition;
}

void timetable_remove(struct timetable *timetable, size_t index)
{
	free(timetable->plans[index].nodes);
	memmove(&timetable->plans[index], &timetable->plans[index + 1],
		(--timetable->count - index) * sizeof(struct plan));
}

static bool ranks_above(const struct rank *one, const struct rank *other)
{
	if (one->in_reservation != other->in_reservation)
		return one->in_reservation;
	if (one->tier != other->tier)
		return one->tier > other->tier;
	if (one->priority != other->priority)
		return one->priority > other->priority;
	if (one->submitted != other->submitted)
		return one->submitted < other->submitted;
	return one->job_id < other->job_id;
}

/* For a plan of another side: whether the job would take from that side of the node. */
static bool takes_from(const struct ledger_node *node, int side, const struct planned_job *job,
		       int64_t start, const struct plan *plan)
{
	uint64_t gpus =
		plus(held_at(node, side, start).of[PARTCAP_GPUS], job->need.of[PARTCAP_GPUS]);

	/* It cannot start there yet, so the jobs that it would count beside it may have ended. */
	if (gpus > node->shape->gpus && !job->needs_whole_nodes)
		return false;
	return !stays_on_side(node, side, job, start > plan->start ? start : plan->start);
}

struct delay timetable_bar(const struct timetable *timetable, const partcap_ledger *ledger,
			   const struct planned_job *job, int64_t start, bool by_rank,
			   timetable_bar_fn *bar, void *context)
{
	int side = side_of(ledger, job->partition);
	int64_t step = timetable->resolution;
	struct delay delay = {0};

	for (size_t p = 0; p < timetable->count; p++) {
		const struct plan *plan = &timetable->plans[p];
		int64_t end = (plan->end + step - 1) / step * step;
		bool in_the_way = false;

		/* Backfill too rounds a start down: else jobs with equal limits overtake for ever.
		 */
		if (plan->start / step * step > start + job->length || plan->end <= start ||
		    (plan->side == SIDE_BORROWERS) != (side == SIDE_BORROWERS) ||
		    (by_rank &&
		     (plan->job.id == job->id || !ranks_above(&plan->job.rank, &job->rank))))
			continue;
		for (size_t i = 0; i < plan->node_count; i++)
			if (plan->side == side ||
			    takes_from(&ledger->nodes[plan->nodes[i]], side, job, start, plan))
				in_the_way |= bar(plan->nodes[i], context);
		if (in_the_way && (!delay.until || end < delay.until))
			delay.until = end;
		if (in_the_way && !delay.job_id)
			delay.job_id = plan->job.id;
	}
	return delay;
}
