/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "init/entry.h"

#include <stdlib.h>

json_t *entry_find(json_t *plan, const char *partition, bool adds)
{
	json_t *entries = json_object_get(plan, "partitions"), *entry;
	size_t index;

	json_array_foreach(entries, index, entry)
		if (!strcmp(member_text(entry, "name"), partition))
			return entry;
	if (adds)
		json_array_append_new(
			entries, json_pack("{s:o, s:[]}", "name", document_text(partition), "why"));
	return json_array_get(entries, index);
}

json_t *entry_rules(json_t *entry)
{
	if (!json_object_get(entry, "rules"))
		json_object_set_new(entry, "rules", json_object());
	return json_object_get(entry, "rules");
}

void entry_say(json_t *entry, json_t *line)
{
	json_array_append_new(json_object_get(entry, "why"), line);
}

void rules_add_override(json_t *rules, json_t *override)
{
	if (!json_object_get(rules, "overrides"))
		json_object_set_new(rules, "overrides", json_array());
	json_array_append_new(json_object_get(rules, "overrides"), override);
}

json_t *amounts_as_rule(const uint64_t *amounts)
{
	json_t *rule = json_object();

	if (amounts[PARTCAP_CPUS])
		json_object_set_new(rule, "cpus", json_of_count(amounts[PARTCAP_CPUS]));
	if (amounts[PARTCAP_MEMORY])
		json_object_set_new(rule, "memory",
				    json_string(word_size(amounts[PARTCAP_MEMORY]).text));
	return rule;
}

json_t *nodes_of_shape(const partcap_cluster *cluster, const struct shape *shape,
		       const struct partition *partition)
{
	uint32_t *numbers = calloc(cluster->node_count + 1, sizeof(*numbers));
	size_t count = 0;
	json_t *names;

	for (uint32_t i = 0; numbers && i < cluster->node_count; i++)
		if (&cluster->shapes[cluster->nodes[i].shape] == shape &&
		    (!partition || partition->group_of[i] != NO_GROUP))
			numbers[count++] = i;
	names = numbers ? json_of_nodes(cluster, numbers, count) : NULL;
	free(numbers);
	return names;
}
