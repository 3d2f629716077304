/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The list of findings that the checks add to. */
#include "doctor/doctor.h"

json_t *checkup_add(struct checkup *checkup, bool breaks, const char *code, const char *partition,
		    json_t *cause, json_t *fix)
{
	json_t *finding =
		json_pack("{s:s, s:b, s:o?, s:o, s:o}", "code", code, "breaks", breaks, "partition",
			  slice_of(partition).length ? document_text(partition) : NULL, "cause",
			  cause, "fix", fix);

	if (checkup->node_count)
		json_object_set_new(finding, "nodes",
				    json_of_nodes(checkup->usage->site->cluster, checkup->nodes,
						  checkup->node_count));
	checkup->node_count = 0;
	return json_array_append_new(checkup->findings, finding) ? NULL : finding;
}

void checkup_mark(struct checkup *checkup, uint32_t node)
{
	size_t at = checkup->node_count;

	while (at && checkup->nodes[at - 1] > node)
		at--;
	if (at && checkup->nodes[at - 1] == node)
		return;
	memmove(&checkup->nodes[at + 1], &checkup->nodes[at],
		(checkup->node_count++ - at) * sizeof(node));
	checkup->nodes[at] = node;
}

bool checkup_has(const struct checkup *checkup, const char *code, const char *partition)
{
	const json_t *finding;
	size_t index;

	json_array_foreach(checkup->findings, index, finding)
		if (!strcmp(member_text(finding, "code"), code) &&
		    (!partition || !strcmp(member_text(finding, "partition"), partition)))
			return true;
	return false;
}

bool checkup_fails(const struct checkup *checkup, const char *code)
{
	const json_t *finding;
	size_t index;

	json_array_foreach(checkup->findings, index, finding)
		if (!strcmp(member_text(finding, "code"), code) &&
		    member_is_true(finding, "breaks"))
			return true;
	return false;
}
