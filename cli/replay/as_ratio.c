/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "replay/as_ratio.h"

#include <stdlib.h>
#include <string.h>

#include "common/json_util.h"

/* Each job is judged alone, so a partition may as well have its owner's share to itself. */
static void copy_share(json_t *rules, const json_t *partitions)
{
	const json_t *owner = json_object_get(partitions, member_text(rules, "shares_with"));

	json_object_set(rules, "share", json_object_get(owner, "share"));
	json_object_set(rules, "overrides", json_object_get(owner, "overrides"));
	json_object_del(rules, "shares_with");
}

bool as_ratio_open(struct as_ratio *as_ratio, const partcap_site *site)
{
	json_t *document, *rules;
	const char *name;
	char *text;

	*as_ratio = (struct as_ratio){0};
	/* gpu_nodes has no counterpart under ratio. */
	if (site->policy->gpu_nodes ||
	    (site->token_mode == PARTCAP_MODE_OFF && !policy_has_exact(site->policy)))
		return true;
	document = json_deep_copy(site->policy->document);
	json_object_del(json_object_get(document, "defaults"), "totals");
	json_object_foreach(json_object_get(document, "partitions"), name, rules) {
		json_object_del(rules, "totals");
		if (json_object_get(rules, "shares_with"))
			copy_share(rules, json_object_get(document, "partitions"));
	}
	text = json_dumps(document, JSON_COMPACT);
	as_ratio->policy =
		text ? partcap_policy_parse(text, strlen(text), "the policy", NULL) : NULL;
	as_ratio->site = as_ratio->policy
				 ? partcap_site_create(as_ratio->policy, site->cluster, NULL)
				 : NULL;
	free(text);
	json_decref(document);
	return as_ratio->site != NULL;
}

void as_ratio_close(struct as_ratio *as_ratio)
{
	partcap_site_destroy(as_ratio->site);
	partcap_policy_destroy(as_ratio->policy);
	*as_ratio = (struct as_ratio){0};
}
