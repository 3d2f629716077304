/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "check/charge.h"

#include "footprint/choice.h"
#include "footprint/partition_footprint.h"

struct charge charge_of(const partcap_request *request, const struct partition *partition,
			enum origin origin)
{
	struct charge charge = {.exact = true};
	struct chosen chosen;
	struct resolved_request resolved;
	struct slice bad;

	partition = choice_apply(partition, request, &chosen);
	for (enum raise raise = RAISE_PER_NODE; raise <= RAISE_PER_TASK; raise++) {
		partcap_footprint footprint;

		if (!request_resolve(request, partition, origin, raise, &resolved, &bad))
			break;
		footprint = partition_footprint_of(&resolved).range;
		for (int r = 0; r < PARTCAP_RESOURCES; r++) {
			if (!partition->has_token[r])
				continue;
			charge.of[r] = max_of(charge.of[r], footprint.most[r]);
			charge.exact &= footprint.least[r] == charge.of[r];
		}
		if (!resolved.raised)
			break;
	}
	return charge;
}

bool charge_is_covered(const partcap_request *request, const struct partition *partition,
		       enum origin origin)
{
	struct charge charge = charge_of(request, partition, origin);

	for (partcap_resource r = 0; r < PARTCAP_RESOURCES; r++)
		if (charge.of[r] >
		    token_amount(token_field(request, partition), token_name(partition, r).text))
			return false;
	return true;
}
