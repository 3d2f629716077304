/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report.h"

#include "admit.h"
#include "controller/state.h"
#include "lending.h"
#include "runtime/holder.h"
#include "share.h"

void report_comment(job_record_t *job, const char *reason)
{
	const char *old = job->system_comment;

	if (old && *old &&
	    (xstrncmp(old, COMMENT_PREFIX, strlen(COMMENT_PREFIX)) ||
	     !xstrcmp(old + strlen(COMMENT_PREFIX), reason)))
		return;
	xfree(job->system_comment);
	if (reason)
		job->system_comment = xstrdup_printf(COMMENT_PREFIX "%s", reason);
}

bool report_has_comment(const job_record_t *job, const char *reason)
{
	return !xstrncmp(job->system_comment, COMMENT_PREFIX, strlen(COMMENT_PREFIX)) &&
	       !strcmp(job->system_comment + strlen(COMMENT_PREFIX), reason);
}

static void count_short_nodes(struct call *call, bitstr_t *planned)
{
	struct node_alloc alloc = {.standing = call->standing};
	struct amounts need = translate_need(call->job, (uint32_t)bit_set_count(planned),
					     call->partition->widest_core);
	node_record_t *record;

	memcpy(alloc.amounts, need.of, sizeof(alloc.amounts));
	for (int i = 0; (record = next_node_in(planned, &i)); i++)
		if (!admit_alloc(call, record, &alloc) && call->limited_as_cpu_job &&
		    lending_is_on() && tracking_node(record))
			call->refused_loan = lending_judge(tracking_node(record), &alloc);
}

static void add_short_share(const struct call *call, partcap_resource resource, struct text *text)
{
	text_add(text, call->is_too_large ? COMMENT_TOO_LARGE : COMMENT_WAITS);
	side_add_share(tracking.view.site, call->short_side, resource, text);
	if (call->short_side == SIDE_CPU_JOBS && call->refused_loan == LOAN_BELOW_FLOOR)
		text_add(text, "; a loan would leave too few GPUs ready");
	if (call->short_side == SIDE_CPU_JOBS && call->refused_loan == LOAN_WANTED)
		text_add(text, "; waiting GPU jobs need what it could borrow");
}

void report_waiting(struct call *call, bitstr_t *planned)
{
	partcap_resource most = 0;
	char reason[256];
	struct text text = text_open(reason, sizeof(reason));

	if (planned && call_is_limited(call))
		count_short_nodes(call, planned);
	for (partcap_resource r = 0; r < PARTCAP_RESOURCES; r++)
		if (call->short_nodes[r] > call->short_nodes[most])
			most = r;
	if (call->comment)
		text_add(&text, "%s", call->comment);
	else if (call->short_nodes[most])
		add_short_share(call, most, &text);
	else if (call->is_too_large)
		text_add(&text, COMMENT_TOO_LARGE "its share of its nodes");
	report_comment(call->job, text.length ? reason : NULL);
}

/* `partition` has the rules of that side. */
static void report_side(const struct allocation *allocation, const struct ledger_node *node,
			const struct partition *partition, int side)
{
	const partcap_request owner = translate_owner(allocation->job);
	struct node_alloc alloc = allocation->alloc;
	partcap_resource resource;

	/* The log gives amounts, so it says what the job holds, and not what it keeps from others.
	 */
	alloc.is_exclusive = false;
	resource = ledger_excess(node, side, &alloc);
	if (resource == PARTCAP_RESOURCES ||
	    (side == SIDE_CPU_JOBS && lending_is_on() &&
	     (share_was_lent(allocation->job) || lending_judge(node, &alloc) == LOAN_GRANTED)))
		return;
	holder_record_excess(
		state_holder(),
		&(struct share_excess){.job = &owner,
				       .partition = partition,
				       .node = allocation->node->name,
				       .resource = resource,
				       .held = ledger_sum(node, side, &alloc).of[resource],
				       .share = ledger_limit(node, side, resource),
				       .exempt = exemption_find(tracking.view.policy,
								partition->settings, &owner,
								partition->conf->name) != NULL});
}

void report_excess(const job_record_t *job)
{
	const struct partition *partition = tracking_partition(job);
	const struct standing standing = tracking_standing(job, job->part_ptr);
	struct allocation allocation = allocation_open(job, true);
	struct ledger_node *node;

	while (partition && (node = tracking_next_alloc(&allocation, standing))) {
		if (partition_has_share(partition))
			report_side(&allocation, node, partition, standing.share);
		if (standing.cpu_job)
			report_side(&allocation, node, partition->for_cpu_jobs, SIDE_CPU_JOBS);
	}
}
