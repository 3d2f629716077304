/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "decide/update_tokens.h"

#include "base/arith.h"
#include "syntax/release.h"
#include "decide/update_apply.h"
#include "message/verdict.h"

static partcap_request merged(const partcap_request *job, const partcap_request *change)
{
	partcap_request after = *job;

	for (enum stage stage = 0; stage < STAGES; stage++)
		change_apply(&after, change, stage);
	return after;
}

static const struct partition *token_partition_among(const partcap_site *site,
						     const struct targets *targets,
						     const partcap_request *job)
{
	for (size_t i = 0; i < targets->count; i++) {
		const struct partition *partition =
			target_at(targets->partitions[i], PARTCAP_MODE_ENFORCE, job);

		if (partition && partition_has_tokens(partition) &&
		    !exemption_find(site->policy, partition->settings, job, partition->conf->name))
			return partition;
	}
	return NULL;
}

/* With and without the fields that Slurm may set by itself. */
static struct charge charge_after(const partcap_request *job, const partcap_request *change,
				  const struct partition *token_partition)
{
	partcap_request outcomes[CHANGE_OUTCOMES];
	struct charge charge = {.exact = true};

	change_outcomes(job, change, token_partition, outcomes);
	for (size_t i = 0; i < CHANGE_OUTCOMES; i++) {
		partcap_request after = merged(job, &outcomes[i]);
		struct charge other = charge_of(&after, token_partition, RECORDED);

		for (int r = 0; r < PARTCAP_RESOURCES; r++)
			charge.of[r] = max_of(charge.of[r], other.of[r]);
		charge.exact &= other.exact;
	}
	return charge;
}

/* Slurm sets licenses last, after much that can fail, so these tokens are kept and never raised. */
static bool keep_licenses(const partcap_request *job, const partcap_request *after, bool stays,
			  struct recharge *recharge)
{
	struct text text = text_open(recharge->draft.licenses, sizeof(recharge->draft.licenses));

	tokens_copy(&text, after->licenses, LICENSE_SEPARATORS, false);
	if (stays)
		tokens_copy(&text, job->licenses, LICENSE_SEPARATORS, true);
	recharge->licenses = recharge->draft.licenses;
	return !text.cut;
}

/* Where a job cannot lose all its GRES, the least that can replace its tokens is one of them. */
static void keep_one_token(const partcap_request *job, const partcap_request *after,
			   uint32_t release, struct draft *draft)
{
	struct gpu_request gpus;
	struct slice bad;
	struct text text;

	if (release < RELEASE_REPLACES_GRES || *draft->tres_per_node ||
	    (tres_parse_request(after, &gpus, &bad) && gpus.count))
		return;
	text = text_open(draft->tres_per_node, sizeof(draft->tres_per_node));
	tokens_copy_least(&text, job->tres_per_node);
}

const char *recharge_plan(const partcap_site *site, const struct targets *targets,
			  const partcap_request *job, partcap_request *change,
			  struct recharge *recharge)
{
	bool pending = !(job->flags & PARTCAP_STARTED), fits = true;
	bool matters = partcap_update_matters(change) || change_chooses_nodes(change) ||
		       change->account || change->qos || change->reservation;
	partcap_request after;
	const struct partition *token_partition;
	const char *obstacle;

	recharge->tres_per_node = recharge->licenses = NULL;
	if (site->token_mode != PARTCAP_MODE_ENFORCE || (!matters && !change->licenses))
		return NULL;
	after = merged(job, change);
	token_partition = token_partition_among(site, targets, &after);
	obstacle = charge_obstacle(change, token_partition);
	if (obstacle)
		return obstacle;
	if (token_partition && change->partition && targets->count > 1)
		return "A partition that counts its jobs by tokens cannot be in a list of "
		       "partitions";
	if (change->licenses ? tokens_in(change->licenses) || tokens_in(job->licenses)
			     : pending && change->partition && tokens_in(job->licenses))
		fits = keep_licenses(job, &after, token_partition || !pending, recharge);
	if (pending && matters &&
	    (tokens_in(after.tres_per_node) ||
	     (token_partition && token_partition->totals == TOTALS_GRES))) {
		bool charges = token_partition && token_partition->totals == TOTALS_GRES;
		struct charge charge =
			charges ? charge_after(job, change, token_partition) : (struct charge){0};

		draft_start(&recharge->draft,
			    &(partcap_request){.tres_per_node = after.tres_per_node});
		fits &= charge_write(&recharge->draft, charges ? token_partition : NULL, &charge);
		if (!charges)
			keep_one_token(job, &after, site->cluster->settings.release,
				       &recharge->draft);
		if (change->tres_per_node ||
		    !slice_is(slice_of(job->tres_per_node), recharge->draft.tres_per_node))
			recharge->tres_per_node = recharge->draft.tres_per_node;
	}
	change->tres_per_node =
		recharge->tres_per_node ? recharge->tres_per_node : change->tres_per_node;
	change->licenses = recharge->licenses ? recharge->licenses : change->licenses;
	return fits ? NULL : "The job's list of resources is too long to add tokens to";
}

static void record(partcap_verdict *verdict, partcap_field field, const char *given,
		   const char *wanted)
{
	/* An empty text clears the field, and so differs from none. */
	if (wanted)
		verdict_edit_text(verdict, field, given ? given : ",", &wanted);
}

void recharge_record(const struct recharge *recharge, const partcap_request *change,
		     partcap_verdict *verdict)
{
	record(verdict, PARTCAP_FIELD_TRES_PER_NODE, change->tres_per_node,
	       recharge->tres_per_node);
	record(verdict, PARTCAP_FIELD_LICENSES, change->licenses, recharge->licenses);
}
