/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads a policy's text. */
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/arith.h"
#include "base/size.h"
#include "policy/names.h"
#include "policy/policy.h"
#include "policy/sharing.h"

#define POLICY_VERSION 1
#define TOKEN_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-."
#define CONDUCT_KEYS "mode", "action", "on_error", "quiet", "message", "help_url"

static const char *const mode_names[] = {"off", "dry-run", "warn", "enforce", NULL};
const char *const totals_names[] = {"ratio", "gres", "hres", "exact", NULL};
static const char *const rule_keys[] = {"share", "per_gpu", "require_gpu", NULL};

const char *partcap_mode_name(partcap_mode mode)
{
	return mode <= PARTCAP_MODE_ENFORCE ? mode_names[mode] : "unknown";
}

static bool read_mode(const struct json_cursor *object, const char *key, partcap_mode *mode)
{
	struct json_cursor cursor = cursor_member(object, key);
	int index = (int)*mode;
	bool ok = cursor_choice(&cursor, mode_names, &index);

	*mode = (partcap_mode)index;
	return ok;
}

/* A choice of two, of which the second sets `flag`. */
static bool read_switch(const struct json_cursor *object, const char *key, const char *const *names,
			bool *flag)
{
	struct json_cursor cursor = cursor_member(object, key);
	int index = *flag;
	bool ok = cursor_choice(&cursor, names, &index);

	*flag = index > 0;
	return ok;
}

static bool read_text(const struct json_cursor *object, const char *key, const char **text)
{
	struct json_cursor cursor = cursor_member(object, key);

	if (json_string_length(cursor.value) > MESSAGE_LIMIT)
		return cursor_fail(&cursor, "longer than %d bytes", MESSAGE_LIMIT);
	return cursor_string(&cursor, text);
}

/* The keys that the whole policy sets and a partition can override. */
static bool read_conduct(const struct json_cursor *object, struct partition_policy *rules)
{
	static const char *const actions[] = {"rewrite", "reject", NULL};
	static const char *const on_errors[] = {"reject", "accept", NULL};
	struct json_cursor quiet = cursor_member(object, "quiet");

	return read_mode(object, "mode", &rules->mode) && cursor_bool(&quiet, &rules->quiet) &&
	       read_switch(object, "action", actions, &rules->never_rewrites) &&
	       read_switch(object, "on_error", on_errors, &rules->accepts_on_error) &&
	       read_text(object, "message", &rules->message) &&
	       read_text(object, "help_url", &rules->help_url);
}

/* Room for a list's items, zeroed; NULL after a fault. */
static void *allocate_list(const struct json_cursor *list, size_t limit, size_t size)
{
	void *items = NULL;

	if (!json_is_array(list->value))
		cursor_expected(list, "a list, [...]");
	else if (json_array_size(list->value) > limit)
		cursor_fail(list, "more than %zu entries", limit);
	else
		items = calloc(json_array_size(list->value) + 1, size);
	if (!items && json_is_array(list->value) && json_array_size(list->value) <= limit)
		cursor_fail(list, "out of memory");
	return items;
}

static bool read_overrides(const struct json_cursor *object, struct partition_policy *rules)
{
	struct json_cursor list = cursor_member(object, "overrides");

	if (!list.value)
		return true;
	rules->overrides = allocate_list(&list, MAX_OVERRIDES, sizeof(*rules->overrides));
	rules->override_count = json_array_size(list.value);
	rules->owns_overrides = true;
	return rules->overrides && overrides_read(&list, rules->is_gpu_nodes, rules->overrides);
}

/* Reads a partition, or "defaults", over what `rules` has inherited. */
static bool read_rules(const struct json_cursor *object, struct partition_policy *rules)
{
	static const char *const keys[] = {"share",	 "per_gpu", "require_gpu", "totals",
					   "overrides",	 "modes",   "shares_with", "borrows",
					   CONDUCT_KEYS, NULL};
	struct json_cursor require_gpu = cursor_member(object, "require_gpu"),
			   modes = cursor_member(object, "modes");
	struct json_cursor totals = cursor_member(object, "totals");
	int method = (int)rules->totals;
	struct terms own;

	rules->owns_overrides = false;
	if (!cursor_object(object, keys) || !read_conduct(object, rules) ||
	    !terms_read(object, &own) || !cursor_bool(&require_gpu, &rules->require_gpu) ||
	    !cursor_object(&modes, rule_keys) || !cursor_choice(&totals, totals_names, &method) ||
	    !read_overrides(object, rules))
		return false;
	rules->totals = (enum totals)method;
	terms_merge(&rules->terms, &own);
	for (enum rule rule = 0; rule < RULES; rule++) {
		if (!read_mode(&modes, rule_keys[rule], &rules->rule_modes[rule]))
			return false;
		rules->has[rule] |= json_object_get(object->value, rule_keys[rule]) != NULL;
	}
	rules->has[RULE_REQUIRE_GPU] = rules->require_gpu;
	return true;
}

/* The path of a key that a partition has, or inherits. */
static struct word origin_of(const struct json_cursor *partition, const char *key,
			     const char *inner)
{
	json_t *value = json_object_get(partition->value, key);
	struct word path;
	struct text text = text_open(path.text, sizeof(path.text));

	text_add(&text, "%s.%s%s%s",
		 (inner ? json_object_get(value, inner) : value) ? cursor_path(partition).text
								 : "defaults",
		 key, inner ? "." : "", inner ? inner : "");
	return path;
}

static bool read_partition(const struct json_cursor *object, struct partition_policy *rules)
{
	const struct limit *gpus = &rules->terms.share[PARTCAP_GPUS];

	rules->name = object->key;
	rules->owns_overrides = false;
	if (!*rules->name || strpbrk(rules->name, ", \t\r\n"))
		return cursor_fail(object,
				   "not a partition name; give each partition its own entry");
	if (!sharing_read(object, rules) || !read_rules(object, rules))
		return false;
	if (totals_use_tokens(rules->totals) && !rules->shares_with &&
	    (rules->name[strspn(rules->name, TOKEN_LETTERS)] || strlen(rules->name) > 64))
		return cursor_fail(object,
				   "tokens are named after their partition, so with \"totals\": "
				   "\"%s\" its name can have only "
				   "letters, digits, _, - and ., up to 64",
				   totals_names[rules->totals]);
	for (size_t i = 0; i < rules->override_count; i++) {
		rules->has[RULE_SHARE] |= terms_have_share(&rules->overrides[i].terms);
		rules->has[RULE_PER_GPU] |= terms_have_allowance(&rules->overrides[i].terms);
	}
	rules->share_from_slurm =
		!rules->has[RULE_SHARE] && !rules->has[RULE_PER_GPU] && !rules->require_gpu;
	rules->has[RULE_SHARE] |= rules->share_from_slurm;
	for (enum rule rule = 0; rule < RULES; rule++)
		rules->rule_modes[rule] =
			(partcap_mode)min_of(rules->rule_modes[rule], rules->mode);
	if (rules->shares_with || !gpus->kind || gpus->value || rules->override_count ||
	    (!rules->require_gpu && !rules->has[RULE_PER_GPU]))
		return true;
	return cursor_fail(
		object, "%s contradicts %s, which is 0: no job could have a GPU",
		origin_of(object, rules->require_gpu ? "require_gpu" : "per_gpu", NULL).text,
		origin_of(object, "share", "gpus").text);
}

static bool read_partitions(const struct json_cursor *root, partcap_policy *policy)
{
	struct json_cursor partitions = cursor_member(root, "partitions");
	const char *name;
	json_t *value;

	if (!partitions.value && !policy->gpu_nodes)
		return cursor_fail(&partitions, "missing; a policy needs \"gpu_nodes\", or "
						"\"partitions\" with an entry for each partition");
	if (partitions.value && !json_is_object(partitions.value))
		return cursor_expected(&partitions, "an object with an entry for each partition");
	if (json_object_size(partitions.value) > MAX_PARTITIONS)
		return cursor_fail(&partitions, "more than %d partitions", MAX_PARTITIONS);
	policy->partitions =
		calloc(json_object_size(partitions.value) + 1, sizeof(struct partition_policy));
	if (!policy->partitions)
		return cursor_fail(root, "out of memory");
	json_object_foreach(partitions.value, name, value) {
		struct json_cursor partition = cursor_member(&partitions, name);

		policy->partitions[policy->count] = policy->defaults;
		if (!read_partition(&partition, &policy->partitions[policy->count++]))
			return false;
	}
	return sharing_link(&partitions, policy);
}

static bool read_ready(const struct json_cursor *object, struct gpu_nodes_policy *gpu_nodes)
{
	struct json_cursor ready = cursor_member(object, "ready");
	const char *text = json_string_value(ready.value);

	gpu_nodes->lends = ready.value != NULL;
	if (!ready.value ||
	    (text && percent_parse(text, &gpu_nodes->ready) && gpu_nodes->ready <= WHOLE_PERCENT))
		return true;
	return cursor_expected(&ready, "a percentage up to 100, such as \"10%\"");
}

/* Of "defaults" it takes only what is not about partitions. */
static void inherit_conduct(struct partition_policy *rules, const struct partition_policy *defaults)
{
	*rules = (struct partition_policy){
		.name = "gpu_nodes",
		.is_gpu_nodes = true,
		.totals = TOTALS_EXACT,
		.has[RULE_SHARE] = true,
		.share_owner = rules,
		.mode = (partcap_mode)min_of(defaults->mode, defaults->rule_modes[RULE_SHARE]),
		.accepts_on_error = defaults->accepts_on_error,
		.message = defaults->message,
		.help_url = defaults->help_url,
	};
}

static bool read_gpu_nodes(const struct json_cursor *root, partcap_policy *policy)
{
	static const char *const keys[] = {"keep_per_gpu",  "ready", "steer",	 "overrides",
					   "borrowing_qos", "mode",  "on_error", "message",
					   "help_url",	    NULL};
	struct json_cursor object = cursor_member(root, "gpu_nodes"),
			   keep = cursor_member(&object, "keep_per_gpu"),
			   steer = cursor_member(&object, "steer"),
			   qos = cursor_member(&object, "borrowing_qos");
	struct gpu_nodes_policy *gpu_nodes;
	struct partition_policy *rules;

	if (!object.value)
		return true;
	gpu_nodes = policy->gpu_nodes = calloc(1, sizeof(*gpu_nodes));
	if (!gpu_nodes)
		return cursor_fail(root, "out of memory");
	rules = &gpu_nodes->rules;
	inherit_conduct(rules, &policy->defaults);
	gpu_nodes->steers = true;
	if (!cursor_object(&object, keys) || !read_conduct(&object, rules) ||
	    !terms_read_keep(&object, &rules->terms) || !read_overrides(&object, rules) ||
	    !read_ready(&object, gpu_nodes) || !cursor_bool(&steer, &gpu_nodes->steers) ||
	    !names_read(&qos, &gpu_nodes->borrowing_qos))
		return false;
	for (enum rule rule = 0; rule < RULES; rule++)
		rules->rule_modes[rule] = rules->mode;
	if (json_array_size(gpu_nodes->borrowing_qos) > MAX_EXEMPT_NAMES)
		return cursor_fail(&qos, "more than %d names", MAX_EXEMPT_NAMES);
	return keep.value || rules->override_count ||
	       cursor_fail(&keep, "missing; say what each GPU keeps, as in {\"cpus\": 8, "
				  "\"memory\": \"64G\"}");
}

static bool read_exemptions(const struct json_cursor *root, partcap_policy *policy)
{
	struct json_cursor list = cursor_member(root, "exemptions");

	if (!list.value)
		return true;
	policy->exemptions = allocate_list(&list, MAX_EXEMPTIONS, sizeof(*policy->exemptions));
	if (!policy->exemptions)
		return false;
	policy->exemption_count = json_array_size(list.value);
	if (!exemptions_read(&list, policy->exemptions))
		return false;
	/* "gpu_nodes" holds in every partition, so only the audit can tell that a name is wrong. */
	for (size_t i = 0; i < policy->exemption_count && !policy->gpu_nodes; i++) {
		struct json_cursor item = cursor_item(&list, i),
				   partitions = cursor_member(&item, "partitions");
		size_t at;
		json_t *name;

		json_array_foreach(policy->exemptions[i].partitions, at, name)
			if (!policy_find(policy, slice_of(json_string_value(name))))
				return cursor_fail(
					&partitions, "\"%s\" is not under \"partitions\"",
					word_safe(slice_of(json_string_value(name))).text);
	}
	return true;
}

static bool read_policy(const struct json_cursor *root, partcap_policy *policy)
{
	static const char *const keys[] = {"version",	    "gpu_nodes",  "partitions",
					   "defaults",	    "exemptions", "decision_log",
					   "plan_by_share", CONDUCT_KEYS, NULL};
	struct json_cursor version = cursor_member(root, "version"),
			   defaults = cursor_member(root, "defaults");
	struct json_cursor decision_log = cursor_member(root, "decision_log");
	struct json_cursor plan = cursor_member(root, "plan_by_share");

	policy->plans_by_share = true;
	policy->defaults.mode = PARTCAP_MODE_ENFORCE;
	for (enum rule rule = 0; rule < RULES; rule++)
		policy->defaults.rule_modes[rule] = PARTCAP_MODE_ENFORCE;
	/* The version comes first: a newer one explains any unknown key. */
	if (!document_version(root, POLICY_VERSION) || !cursor_object(root, keys) ||
	    !read_conduct(root, &policy->defaults) || !read_rules(&defaults, &policy->defaults) ||
	    !cursor_string(&decision_log, &policy->decision_log) ||
	    !cursor_bool(&plan, &policy->plans_by_share) || !sharing_is_absent(&defaults))
		return false;
	if (!version.value)
		return cursor_fail(&version, "missing; write \"version\": %d", POLICY_VERSION);
	if (policy->decision_log && *policy->decision_log != '/')
		return cursor_expected(&decision_log, "an absolute path");
	for (const char *const *key = (const char *const[]){CONDUCT_KEYS, NULL}; *key; key++) {
		struct json_cursor inner = cursor_member(&defaults, *key);

		if (inner.value && json_object_get(root->value, *key))
			return cursor_fail(
				&inner, "overlaps the top-level \"%s\"; give one of the two", *key);
	}
	return read_gpu_nodes(root, policy) && read_partitions(root, policy) &&
	       read_exemptions(root, policy);
}

partcap_policy *partcap_policy_parse(const char *text, size_t length, const char *source,
				     partcap_error *error)
{
	partcap_policy *policy;
	struct json_cursor root;

	if (!document_parse(text, length, source, error, &root))
		return NULL;
	policy = calloc(1, sizeof(*policy));
	if (!policy) {
		cursor_fail(&root, "out of memory");
		json_decref(root.value);
		return NULL;
	}
	policy->document = root.value;
	policy->read_at = time(NULL);
	if (read_policy(&root, policy))
		return policy;
	partcap_policy_destroy(policy);
	return NULL;
}
