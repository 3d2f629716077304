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

/* gres_build_id() adds up a name as words of four bytes. */
static uint32_t gres_id(struct slice name)
{
	uint32_t id = 0;

	for (size_t i = 0; i < name.length; i++)
		id += (uint32_t)name.start[i] << i % 4 * 8;
	return id;
}

static bool ids_collide(struct slice token, struct slice other)
{
	return gres_id(token) == gres_id(other) && !slice_equal(token, other);
}

static bool find_among_tokens(const partcap_site *site, struct slice token, struct word *other)
{
	for (size_t i = 0; i < site->partition_count; i++) {
		const struct partition *partition = &site->partitions[i];

		for (partcap_resource r = 0; r < PARTCAP_RESOURCES; r++) {
			if (partition->totals != TOTALS_GRES || !partition->has_token[r] ||
			    partition_mode(partition) == PARTCAP_MODE_OFF)
				continue;
			*other = token_name(partition, r);
			if (ids_collide(token, slice_of(other->text)))
				return true;
		}
	}
	return false;
}

static bool find_among_nodes(const partcap_cluster *cluster, struct slice token, struct word *other)
{
	for (size_t i = 0; i < cluster->node_count; i++) {
		const char *list = cluster->nodes[i].gres;
		struct slice name;

		while (slice_next_nested(&list, &name)) {
			name.length = strcspn(name.start, ":,(");
			if (!ids_collide(token, name))
				continue;
			*other = word_safe(name);
			return true;
		}
	}
	return false;
}

bool token_find_collision(const partcap_site *site, const struct partition *partition,
			  partcap_resource resource, struct word *other)
{
	struct word name = token_name(partition, resource);

	return partition->totals == TOTALS_GRES && partition->has_token[resource] &&
	       (find_among_tokens(site, slice_of(name.text), other) ||
		find_among_nodes(site->cluster, slice_of(name.text), other));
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
