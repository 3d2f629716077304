/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "policy.h"

#include <stdlib.h>
#include <string.h>

#include "file.h"

#define POLICY_VERSION 1
#define MAX_CPUS 65533
#define MAX_GPUS 65533

static const char *const mode_names[] = {"off", "dry-run", "warn", "enforce", NULL};

const char *partcap_mode_name(partcap_mode mode)
{
	return mode <= PARTCAP_MODE_ENFORCE ? mode_names[mode] : "unknown";
}

/* The keys that the whole policy sets and a partition can override. */
static bool read_conduct(const struct place *object, struct rules *rules)
{
	static const char *const actions[] = {"rewrite", "reject", NULL};
	static const char *const on_errors[] = {"reject", "accept", NULL};
	struct place mode_at = place_member(object, "mode");
	struct place action_at = place_member(object, "action");
	struct place on_error_at = place_member(object, "on_error");
	int mode = (int)rules->mode, action = rules->never_rewrites;
	int on_error = rules->accepts_on_error;

	if (!place_choice(&mode_at, mode_names, &mode) ||
	    !place_choice(&action_at, actions, &action) ||
	    !place_choice(&on_error_at, on_errors, &on_error))
		return false;
	rules->mode = (partcap_mode)mode;
	rules->never_rewrites = action;
	rules->accepts_on_error = on_error;
	return true;
}

static bool read_share(const struct place *object, uint64_t *share)
{
	static const char *const keys[] = {"cpus", "memory", "gpus", NULL};
	struct place cpus = place_member(object, "cpus"), memory = place_member(object, "memory");
	struct place gpus = place_member(object, "gpus");

	for (int r = 0; r < PARTCAP_RESOURCES; r++)
		share[r] = PARTCAP_UNCAPPED;
	return place_object(object, keys) &&
	       place_count(&cpus, 1, MAX_CPUS, &share[PARTCAP_CPUS]) &&
	       place_size(&memory, &share[PARTCAP_MEMORY]) &&
	       place_count(&gpus, 0, MAX_GPUS, &share[PARTCAP_GPUS]);
}

static bool read_partition(const struct place *object, struct rules *rules)
{
	static const char *const keys[] = {"share",  "require_gpu", "mode",
					   "action", "on_error",    NULL};
	struct place share = place_member(object, "share");
	struct place require_gpu = place_member(object, "require_gpu");

	rules->name = object->key;
	if (!*rules->name || strpbrk(rules->name, ", \t\r\n"))
		return place_fail(object,
				  "not a partition name; give each partition its own entry");
	if (!place_object(object, keys) || !read_conduct(object, rules) ||
	    !read_share(&share, rules->share) || !place_bool(&require_gpu, &rules->require_gpu))
		return false;
	rules->share_from_slurm = !share.value && !rules->require_gpu;
	if (rules->require_gpu && rules->share[PARTCAP_GPUS] == 0)
		return place_fail(&require_gpu, "contradicts %s.gpus, which is 0: no job could run",
				  place_path(&share).text);
	if (rules->share[PARTCAP_CPUS] != PARTCAP_UNCAPPED &&
	    rules->share[PARTCAP_MEMORY] < rules->share[PARTCAP_CPUS]) {
		struct place memory = place_member(&share, "memory");

		return place_fail(&memory, "less than 1M for each CPU; a plain number is MB, so "
					   "write the unit, as in \"608G\"");
	}
	return true;
}

static bool read_policy(const struct place *root, partcap_policy *policy)
{
	static const char *const keys[] = {"version",	   "mode",	 "action", "on_error",
					   "decision_log", "partitions", NULL};
	struct place decision_log = place_member(root, "decision_log");
	struct place partitions = place_member(root, "partitions");
	struct place version = place_member(root, "version");
	struct rules common = {.mode = PARTCAP_MODE_ENFORCE};
	const char *name;
	json_t *value;

	/* The version comes first: a newer one explains any unknown key. */
	if (!document_version(root, POLICY_VERSION) || !place_object(root, keys) ||
	    !read_conduct(root, &common) || !place_object(&partitions, NULL))
		return false;
	if (!version.value)
		return place_fail(&version, "missing; write \"version\": %d", POLICY_VERSION);
	if (!place_string(&decision_log, &policy->decision_log))
		return false;
	if (policy->decision_log && *policy->decision_log != '/')
		return place_expected(&decision_log, "an absolute path");
	if (!partitions.value)
		return place_expected(&partitions, "an object with an entry for each partition");
	policy->partitions = calloc(json_object_size(partitions.value) + 1, sizeof(struct rules));
	if (!policy->partitions)
		return place_fail(root, "out of memory");
	json_object_foreach(partitions.value, name, value) {
		struct place partition = place_member(&partitions, name);

		policy->partitions[policy->count] = common;
		if (!read_partition(&partition, &policy->partitions[policy->count++]))
			return false;
	}
	return true;
}

partcap_policy *partcap_policy_parse(const char *text, size_t length, const char *source,
				     partcap_error *error)
{
	partcap_policy *policy;
	struct place root;

	if (!document_parse(text, length, source, error, &root))
		return NULL;
	policy = calloc(1, sizeof(*policy));
	if (!policy) {
		place_fail(&root, "out of memory");
		json_decref(root.value);
		return NULL;
	}
	policy->document = root.value;
	if (read_policy(&root, policy))
		return policy;
	partcap_policy_destroy(policy);
	return NULL;
}

partcap_policy *partcap_policy_load(const char *file, partcap_error *error)
{
	size_t length;
	char *text = file_read(file, POLICY_SIZE_LIMIT, &length, error);
	partcap_policy *policy = text ? partcap_policy_parse(text, length, file, error) : NULL;

	free(text);
	return policy;
}

void partcap_policy_destroy(partcap_policy *policy)
{
	if (!policy)
		return;
	json_decref(policy->document);
	free(policy->partitions);
	free(policy);
}

size_t partcap_policy_partition_count(const partcap_policy *policy)
{
	return policy->count;
}

const char *partcap_policy_partition_name(const partcap_policy *policy, size_t index)
{
	return index < policy->count ? policy->partitions[index].name : NULL;
}

const struct rules *policy_find(const partcap_policy *policy, struct slice name)
{
	for (size_t i = 0; i < policy->count; i++)
		if (slice_is(name, policy->partitions[i].name))
			return &policy->partitions[i];
	return NULL;
}

void partcap_policy_describe(const partcap_policy *policy, size_t index, char *buffer, size_t size)
{
	struct text text = text_open(buffer, size);
	const struct rules *rules;
	const char *lead = "; share ";

	if (index >= policy->count)
		return;
	rules = &policy->partitions[index];
	text_add(&text, "%s", partcap_mode_name(rules->mode));
	if (rules->share_from_slurm)
		text_add(&text, "; share from MaxCPUsPerNode and MaxMemPerCPU");
	for (partcap_resource r = 0; r < PARTCAP_RESOURCES; r++) {
		if (rules->share[r] == PARTCAP_UNCAPPED)
			continue;
		text_add(&text, "%s%s", lead,
			 r == PARTCAP_MEMORY ? word_size(rules->share[r]).text
					     : word_amount(r, rules->share[r]).text);
		lead = ", ";
	}
	text_add(&text, "%s%s%s", rules->require_gpu ? "; jobs need a GPU" : "",
		 rules->never_rewrites ? "; never rewrites" : "",
		 rules->accepts_on_error ? "; accepts what it cannot judge" : "");
}
