/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "site/token.h"

#include "base/arith.h"
#include "syntax/release.h"

struct word token_name(const struct partition *partition, partcap_resource resource)
{
	static const char *const suffixes[] = {"cpu", "mem", "gpu"};
	struct word name;
	struct text text = text_open(name.text, sizeof(name.text));

	text_add(&text, TOKEN_PREFIX "%s_%s", partition->conf->name, suffixes[resource]);
	return name;
}

uint64_t token_count(const struct node_group *group, partcap_resource resource)
{
	return min_of(group->share[resource], shape_has(group->shape).of[resource]);
}

const char *token_field(const partcap_request *request, const struct partition *partition)
{
	return partition->totals == TOTALS_GRES ? request->tres_per_node : request->licenses;
}

void tokens_write(struct text *out, const struct partition *partition, const struct charge *charge)
{
	for (partcap_resource r = 0; r < PARTCAP_RESOURCES; r++)
		if (charge->of[r])
			text_join(out, ",", "%s%s:%" PRIu64,
				  partition->totals == TOTALS_GRES
					  ? gres_prefix(partition->settings->release)
					  : "",
				  token_name(partition, r).text, charge->of[r]);
}
