/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "history/ratio_twin.h"

#include <stdlib.h>
#include <string.h>

bool ratio_twin_open(struct ratio_twin *twin, const partcap_site *site)
{
	json_t *document, *rules;
	const char *name;
	char *text;

	*twin = (struct ratio_twin){0};
	if (site->token_mode == PARTCAP_MODE_OFF)
		return true;
	document = json_deep_copy(site->policy->document);
	json_object_del(json_object_get(document, "defaults"), "totals");
	json_object_foreach(json_object_get(document, "partitions"), name, rules)
		json_object_del(rules, "totals");
	text = json_dumps(document, JSON_COMPACT);
	twin->policy = text ? partcap_policy_parse(text, strlen(text), "the policy", NULL) : NULL;
	twin->site = twin->policy ? partcap_site_create(twin->policy, site->cluster, NULL) : NULL;
	free(text);
	json_decref(document);
	return twin->site != NULL;
}

void ratio_twin_close(struct ratio_twin *twin)
{
	partcap_site_destroy(twin->site);
	partcap_policy_destroy(twin->policy);
	*twin = (struct ratio_twin){0};
}
