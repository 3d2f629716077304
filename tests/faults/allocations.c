/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Fails each allocation in turn. Every step must then say "out of memory" or give its usual result,
 * and AddressSanitizer finds what leaks.
 */
#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "base/arith.h"
#include "base/file.h"
#include "base/text.h"
#include "failing.h"
#include "schedule/ledger.h"

#define POLICY "tests/formats/v1/partcap.json"
#define GPU_NODES_POLICY "tests/cases/gpu-nodes.json"
#define SNAPSHOT "tests/formats/v1/partcap.cluster.json"

static _Thread_local long allocations;
static const char *folder;

/* The sanitizer sees libc's own allocations too. */
int watch_heap(void (*on_malloc)(void *, size_t),
	       void (*on_free)(void *)) __asm__("__sanitizer_install_malloc_and_free_hooks");

static void on_malloc(void *block, size_t size)
{
	allocations += block && size;
}

static void on_free(void *block)
{
	(void)block;
}

static void note(partcap_level level, const char *line, void *context)
{
	if (level == PARTCAP_LOG_ERROR)
		text_add(context, "%s\n", line);
}

static void judge_all(const partcap_site *site, struct text *out)
{
	static const char *const words[] = {"-c2",	  ":",	   "--mem=100G",     ":",
					    "--mem=700G", ":",	   "-pgpu,scavenge", "-G2",
					    "-Cib",	  "-wbig1"};
	static partcap_decision decision;
	char said[PARTCAP_REPORT_SIZE];
	partcap_error error;
	partcap_sbatch *sbatch = partcap_sbatch_parse(COUNT_OF(words), words,
						      "#!/bin/sh\n#SBATCH -n1\n", 2411, &error);

	if (!sbatch)
		text_add(out, "%s", error.text);
	for (size_t i = 0; sbatch && i < partcap_sbatch_count(sbatch); i++) {
		const partcap_request *request = partcap_sbatch_request(sbatch, i);
		long before = allocations;

		partcap_decide_update(site, partcap_sbatch_request(sbatch, 0), request, &decision);
		partcap_decide(site, request, &decision);
		partcap_report_user(&decision, said, sizeof(said));
		assert(before && allocations == before);
		text_add(out, "%s %s\n", decision.verdicts->code, said);
	}
	partcap_sbatch_destroy(sbatch);
}

static void fill_ledger(const partcap_site *site, struct text *out)
{
	struct node_alloc alloc = {.amounts = {2, 1024}};
	partcap_ledger *ledger = partcap_ledger_create(site);

	while (ledger && alloc.job_id < 20 && ledger_add(ledger->nodes, &alloc))
		alloc.job_id++;
	if (alloc.job_id == 20)
		text_add(out, "%zu sides\n", ledger->nodes->side_count);
	else
		text_add(out, "out of memory");
	partcap_ledger_destroy(ledger);
}

static void load_and_judge(const char *file, struct text *out)
{
	partcap_error error;
	partcap_policy *policy = partcap_policy_load(file, &error);
	partcap_cluster *cluster = policy ? partcap_cluster_load(SNAPSHOT, &error) : NULL;
	partcap_site *site = cluster ? partcap_site_create(policy, cluster, &error) : NULL;
	char *dump = site ? partcap_cluster_dump(cluster) : NULL;

	if (site) {
		text_add(out, "%s", dump ? dump : "out of memory");
		partcap_site_log(site, note, out);
		judge_all(site, out);
		fill_ledger(site, out);
	} else {
		text_add(out, "%s", error.text);
	}
	free(dump);
	partcap_site_destroy(site);
	partcap_cluster_destroy(cluster);
	partcap_policy_destroy(policy);
}

static void judge_by_partitions(struct text *out)
{
	load_and_judge(POLICY, out);
}

static void judge_by_gpu_nodes(struct text *out)
{
	load_and_judge(GPU_NODES_POLICY, out);
}

static void watch_and_record(struct text *out)
{
	static partcap_decision decision;
	char file[256], log[256], json[512], *recorded;
	partcap_request request = {.partition = "a", .name = "caf\xe9"};
	long later = countdown;
	partcap_policy *policy;
	partcap_watch *watch;
	size_t length;

	snprintf(file, sizeof(file), "%s/watched.json", folder);
	snprintf(log, sizeof(log), "%s/decisions.jsonl", folder);
	snprintf(json, sizeof(json),
		 "{\"version\": 1, \"decision_log\": \"%s\", \"partitions\": {\"a\": {}}}", log);
	countdown = -1;
	assert(file_replace(file, json, strlen(json), NULL) && file_replace(log, "", 0, NULL));
	countdown = later;
	watch = partcap_watch_create(file, folder, note, out);
	if (!watch) {
		text_add(out, "out of memory");
		return;
	}
	policy = partcap_watch_poll(watch, 0);
	/* The file has not changed, and yet the watch must recover. */
	policy = policy ? policy : partcap_watch_poll(watch, 1000);
	assert(policy);
	partcap_decide_blind(policy, "a", &request, "no cause", &decision);
	partcap_watch_record(watch, policy, &decision, &request, 1000);
	later = countdown;
	countdown = -1;
	recorded = file_read(log, 4096, &length, NULL);
	countdown = later;
	text_add(out, "%s", recorded);
	free(recorded);
	partcap_policy_destroy(policy);
	partcap_watch_destroy(watch);
}

/* jansson's buffer grows at certain lengths of a string or a number. */
static void parse_long_tokens(struct text *out)
{
	for (int length = 1; length < 70; length++) {
		partcap_error error = {.text = "read"};
		char json[256];

		snprintf(json, sizeof(json), "{\"version\": 1.%0*d, \"partitions\": {}}", length,
			 0);
		partcap_policy_destroy(partcap_policy_parse(json, strlen(json), "a", &error));
		snprintf(json, sizeof(json), "{\"comment\": \"%0*d\"%s", length, 0,
			 length % 3 ? "}" : "");
		text_add(out, "%s\n", error.text);
		partcap_policy_destroy(partcap_policy_parse(json, strlen(json), "b", &error));
		text_add(out, "%s\n", error.text);
	}
}

static bool survives(const char *name, void (*step)(struct text *))
{
	static char usual[1 << 16], result[1 << 16];
	struct text text = text_open(usual, sizeof(usual));
	long turn = 0, wrong = 0;

	countdown = -1;
	step(&text);
	assert(text.length && !text.cut && !strstr(usual, "out of memory"));
	do {
		text = text_open(result, sizeof(result));
		countdown = ++turn;
		step(&text);
		if (strcmp(result, usual) != 0 && !strstr(result, "out of memory")) {
			size_t same = 0;

			while (result[same] == usual[same])
				same++;
			printf("%s, allocation %ld: %.200s\n", name, turn,
			       result + minus(same, 40));
			wrong++;
		}
	} while (countdown <= 0);
	printf("%s: %ld allocations failed in turn, %ld with a wrong result\n", name, turn - 1,
	       wrong);
	return turn > 1 && !wrong;
}

int main(int argc, char **argv)
{
	assert(argc == 2);
	folder = argv[1];
	watch_heap(on_malloc, on_free);
	failing_start();
	return survives("partitions", judge_by_partitions) +
		       survives("gpu_nodes", judge_by_gpu_nodes) +
		       survives("watch and record", watch_and_record) +
		       survives("long tokens", parse_long_tokens) !=
	       4;
}
