/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report.h"

#include "controller/state.h"
#include "runtime/holder.h"

#define PREFIX "partcap: "

void report_comment(job_record_t *job, const char *reason)
{
	const char *old = job->system_comment;

	if (old && *old &&
	    (xstrncmp(old, PREFIX, strlen(PREFIX)) || !xstrcmp(old + strlen(PREFIX), reason)))
		return;
	xfree(job->system_comment);
	if (reason)
		job->system_comment = xstrdup_printf(PREFIX "%s", reason);
}

static void count_short_nodes(struct call *call, bitstr_t *planned)
{
	struct hold hold = {.standing = call->standing};
	struct amounts need = translate_need(call->job, (uint32_t)bit_set_count(planned),
					     call->partition->widest_core);
	node_record_t *record;

	memcpy(hold.amounts, need.of, sizeof(hold.amounts));
	for (int i = 0; (record = next_node_in(planned, &i)); i++) {
		const struct ledger_node *node = tracking_node(record);
		partcap_resource excess =
			node ? ledger_excess(node, call->standing.share, &hold) : PARTCAP_RESOURCES;

		if (excess != PARTCAP_RESOURCES)
			call->short_nodes[excess]++;
	}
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
	if (call->short_nodes[most]) {
		text_add(&text, "waits for ");
		side_add_share(tracking.view.site, call->standing.share, most, &text);
	} else if (call->behind_job && call->behind_job != call->job->job_id) {
		text_add(&text, "waits behind job %" PRIu32 ", which is planned on its nodes",
			 call->behind_job);
	}
	report_comment(call->job, text.length ? reason : NULL);
}

void report_excess(const job_record_t *job)
{
	const struct partition *partition = tracking_partition(job);
	const struct standing standing = tracking_standing(job, job->part_ptr);
	struct allocation allocation = allocation_open(job, true);
	const partcap_request owner = translate_owner(job);
	struct ledger_node *node;

	while (partition_has_share(partition) &&
	       (node = tracking_next_hold(&allocation, standing))) {
		const struct hold *hold = &allocation.hold;
		partcap_resource resource = ledger_excess(node, standing.share, hold);

		if (resource != PARTCAP_RESOURCES)
			holder_record_excess(
				state_holder(),
				&(struct share_excess){
					.job = &owner,
					.partition = partition,
					.node = allocation.node->name,
					.resource = resource,
					.held = ledger_sum(node, standing.share, hold).of[resource],
					.share = ledger_limit(node, standing.share, resource),
					.exempt = exemption_find(tracking.view.policy,
								 partition->settings, &owner,
								 partition->conf->name) != NULL});
	}
}
