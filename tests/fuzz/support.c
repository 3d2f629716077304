/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "support.h"

#include <stdio.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = calloc(size + 1, 1);

	assert(text);
	fuzz(memcpy(text, data, size), size);
	free(text);
	return 0;
}

const partcap_site *fuzz_site(size_t number)
{
	/* A folder of tests/cases/sites, and a policy in place of its own. */
	static const struct {
		const char *folder, *policy;
	} names[] = {
		{"campus", NULL},
		{"split", NULL},
		{"nomax", NULL},
		{"onetask", NULL},
		{"crcpu", NULL},
		{"gpudef", NULL},
		{"smt4", NULL},
		{"mixed", NULL},
		{"tokens", NULL},
		{"campus", "tests/cases/gpu-nodes.json"},
		{"mixed", "tests/cases/gpu-nodes.json"},
	};
	static const uint32_t releases[] = {2411, 2205, 2605};
	static partcap_site *sites[COUNT_OF(names) * COUNT_OF(releases)];
	partcap_cluster *cluster;
	partcap_policy *policy;
	char file[128];
	size_t name = number % COUNT_OF(names);

	number %= COUNT_OF(sites);
	if (sites[number])
		return sites[number];
	snprintf(file, sizeof(file), "tests/cases/sites/%s/" PARTCAP_POLICY_FILE,
		 names[name].folder);
	policy = partcap_policy_load(names[name].policy ? names[name].policy : file, NULL);
	snprintf(file, sizeof(file), "tests/cases/sites/%s/" PARTCAP_SNAPSHOT_FILE,
		 names[name].folder);
	cluster = partcap_cluster_load(file, NULL);
	assert(policy && cluster);
	cluster->settings.release = releases[number / COUNT_OF(names)];
	sites[number] = partcap_site_create(policy, cluster, NULL);
	assert(sites[number]);
	return sites[number];
}

/* The largest number that Slurm's field takes as a count. */
static uint64_t field_limit(partcap_field field)
{
	switch (field) {
	case PARTCAP_FIELD_TASKS_PER_NODE:
	case PARTCAP_FIELD_CPUS_PER_TASK:
	case PARTCAP_FIELD_CPUS_PER_NODE:
	case PARTCAP_FIELD_THREADS_PER_CORE:
		return UINT16_MAX - 2;
	case PARTCAP_FIELD_MEMORY_PER_NODE:
	case PARTCAP_FIELD_MEMORY_PER_CPU:
		return INT64_MAX;
	default:
		return UINT32_MAX - 2;
	}
}

static void check_verdict(const partcap_verdict *verdict, const partcap_request *request)
{
	char text[PARTCAP_REPORT_SIZE];

	assert(verdict->outcome == PARTCAP_ACCEPT || strstr(verdict->message, verdict->code));
	assert(verdict->outcome != PARTCAP_REWRITE || verdict->edit_count);
	for (size_t i = 0; i < verdict->edit_count; i++)
		assert(verdict->edits[i].number <= field_limit(verdict->edits[i].field));
	for (int r = 0; r < PARTCAP_RESOURCES; r++)
		assert(verdict->footprint.least[r] <= verdict->footprint.most[r]);
	partcap_report_log(verdict, request, text, sizeof(text));
	assert(!strchr(text, '\n'));
	partcap_report_note(verdict, text, sizeof(text));
}

const partcap_verdict *fuzz_decide(const partcap_site *site, const partcap_request *request)
{
	static partcap_decision decision, again;
	char text[PARTCAP_REPORT_SIZE];

	partcap_decide(site, request, &decision);
	assert(decision.count >= 1 && decision.count <= COUNT_OF(decision.verdicts));
	for (size_t i = 0; i < decision.count; i++)
		check_verdict(&decision.verdicts[i], request);
	partcap_report_user(&decision, text, sizeof(text));
	if (decision.verdicts->outcome == PARTCAP_REWRITE) {
		partcap_decide(site, &decision.verdicts->request, &again);
		assert(again.verdicts->outcome == PARTCAP_ACCEPT ||
		       again.verdicts->mode != decision.verdicts->mode);
	}
	return decision.verdicts;
}

void fuzz_apply(const partcap_policy *policy, const partcap_cluster *cluster)
{
	partcap_site *site = partcap_site_create(policy, cluster, NULL);
	partcap_request requests[] = {
		{.cpus_per_task = 2, .memory = {PARTCAP_MEMORY_PER_NODE, 102400}},
		{.tasks = 8, .tres_per_node = "gres/gpu:1"},
	};

	assert(site);
	partcap_site_audit(site, NULL, NULL);
	for (size_t i = 0; i < min_of(cluster->partition_count, 3) * COUNT_OF(requests); i++) {
		partcap_request *request = &requests[i % COUNT_OF(requests)];

		request->partition = cluster->partitions[i / COUNT_OF(requests)].conf.name;
		fuzz_decide(site, request);
	}
	partcap_site_destroy(site);
}
