/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Checks each node's tokens against its share. */
#include "site/audit.h"
#include "site/token.h"

/* The nodes that are wrong in one way, for one token. */
struct misfits {
	const char *first;
	uint64_t count, has, wanted;
};

static void report(struct audit *audit, const struct partition *partition,
		   partcap_resource resource, const struct misfits *misfits, enum weight weight,
		   const char *code)
{
	struct word name = token_name(partition, resource);

	if (!misfits->count)
		return;
	audit_fix(audit,
		  "give %s %s:%" PRIu64
		  " in %s; `partcap init --policy FILE` prints the lines for every node",
		  misfits->first, name.text, misfits->wanted,
		  partition->totals == TOTALS_GRES ? "slurm.conf and gres.conf" : "resources.yaml");
	audit_found(audit, weight, code,
		    "node %s has %" PRIu64 " of token %s where its share is %" PRIu64
		    " (%s in all)%s",
		    misfits->first, misfits->has, name.text, misfits->wanted,
		    word_count(misfits->count, "such node").text,
		    misfits->has || partition->totals != TOTALS_GRES
			    ? ""
			    : ", so no job of the partition can run there");
}

static void audit_token(struct audit *audit, const struct partition *partition,
			partcap_resource resource)
{
	const partcap_cluster *cluster = partition->cluster;
	struct misfits missing = {0}, above = {0}, below = {0};
	struct word name = token_name(partition, resource);

	for (size_t i = 0; i < cluster->node_count; i++) {
		const struct node *node = &cluster->nodes[i];
		uint64_t has, wanted;
		struct misfits *misfits;

		if (partition->group_of[i] == NO_GROUP)
			continue;
		has = token_amount(node->gres, name.text);
		wanted = token_count(partition_group(partition, i), resource);
		if (has == wanted ||
		    (has > wanted && !partition_group(partition, i)->capped[resource]))
			continue;
		misfits = !has ? &missing : has > wanted ? &above : &below;
		if (!misfits->count++)
			*misfits = (struct misfits){node->name, 1, has, wanted};
	}
	report(audit, partition, resource, &missing, BREAKS, "tokens-missing");
	report(audit, partition, resource, &above, BREAKS, "tokens-above-share");
	report(audit, partition, resource, &below, ADVICE, "tokens-below-share");
}

static bool audit_ids(struct audit *audit, const struct partition *partition)
{
	struct word other;

	for (partcap_resource r = 0; r < PARTCAP_RESOURCES; r++) {
		if (!token_find_collision(audit->site, partition, r, &other))
			continue;
		audit_fix(audit,
			  "Slurm cannot tell token %s from %s: rename partition %s, or give it "
			  "another \"totals\"",
			  token_name(partition, r).text, other.text, partition->conf->name);
		audit_found(
			audit, BREAKS, "token-ids-collide",
			"token %s has the same GRES id as %s, and slurmctld does not start with "
			"both in GresTypes",
			token_name(partition, r).text, other.text);
		return false;
	}
	return true;
}

void audit_tokens(struct audit *audit, const struct partition *partition)
{
	partcap_error error;

	if (!rules_suit(partition->rules, partition->settings->release, false, &error)) {
		audit_fix(audit, "choose another \"totals\"");
		audit_found(audit, BREAKS, "totals-unsupported", "%s", error.text);
		return;
	}
	if (!audit_ids(audit, partition))
		return;
	if (partition->totals == TOTALS_GRES && !partition->settings->masks_tokens) {
		audit_fix(audit, "install prep_partcap.so on the controller and the nodes, and in "
				 "slurm.conf set PrEpPlugins=script,partcap");
		audit_found(audit, BREAKS, "prep-missing",
			    "steps inherit their job's tokens, so only one step of a job runs at a "
			    "time");
	}
	for (partcap_resource r = 0; r < PARTCAP_RESOURCES; r++)
		if (partition->has_token[r] &&
		    (partition->totals == TOTALS_GRES || partition->settings->lists_hres))
			audit_token(audit, partition, r);
}
