/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Use against share on each node, counted from the jobs, and what is wrong with it. */
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "footprint/target.h"
#include "check/check.h"
#include "common/cli.h"
#include "status/survey.h"
#include "usage/room.h"
#include "usage/sockets.h"

static bool breaks_rules(const struct partition *partition, const partcap_request *request)
{
	return partition && partition_mode(partition) != PARTCAP_MODE_OFF &&
	       check_fault(request, partition, RECORDED).kind != FAULT_NONE;
}

static void check_queued(struct status_survey *survey, const json_t *job)
{
	const partcap_site *site = survey->usage->site;
	partcap_request request = activity_request(job);
	struct targets targets;

	targets_resolve(site, request.partition, RECORDED, &targets);
	for (size_t i = 0; i < targets.count; i++) {
		const struct partition *partition = targets.partitions[i];
		bool is_cpu_job =
			standing_of(site, partition, request_asks_for_gpus(&request),
				    policy_qos_borrows(site->policy, slice_of(request.qos).start))
				.cpu_job;

		if (exemption_find(site->policy, partition->settings, &request,
				   partition->conf->name) ||
		    !(breaks_rules(partition, &request) ||
		      (is_cpu_job && !usage_lends(survey->usage) &&
		       breaks_rules(partition->for_cpu_jobs, &request))))
			continue;
		flag(survey, "job-predates-policy", "job", activity_job_name(job),
		     json_of_format("Job %s of %s (\"%s\") waits in %s, and would be rewritten or "
				    "refused if it were submitted now under mode enforce.",
				    activity_job_name(job), member_text(job, "user"),
				    word_safe(slice_of(member_text(job, "name"))).text,
				    partition->conf->name));
		return;
	}
}

/* What all the partitions of its share hold of the node. */
static struct amounts share_use(const struct cluster_usage *usage,
				const struct partition_usage *held)
{
	struct amounts own;

	memcpy(own.of, held->used, sizeof(own.of));
	return held->share == SIDE_REST
		       ? own
		       : ledger_sum(usage->nodes[held->node].ledger, held->share, NULL);
}

static bool is_over(const struct cluster_usage *usage, const struct partition_usage *held,
		    partcap_resource r)
{
	return share_use(usage, held).of[r] > held->group->share[r] && usage_is_capped(held, r);
}

static void flag_breach(struct status_survey *survey, const struct partition_usage *held,
			partcap_resource r, const char *node)
{
	const struct node_usage *on_node = &survey->usage->nodes[held->node];
	char names[400];
	struct text text = text_open(names, sizeof(names));
	size_t count = 0;

	for (size_t i = 0; i < on_node->partition_count; i++) {
		if (on_node->partitions[i].share != held->share)
			continue;
		text_join(&text, " and ", "%s", on_node->partitions[i].partition->conf->name);
		count++;
	}
	flag(survey, "breach", "node", node,
	     json_of_format(
		     "%s %s %s %s of %s; %s share is %s.", count > 1 ? "Partitions" : "Partition",
		     names, count > 1 ? "hold" : "holds",
		     word_amount(r, share_use(survey->usage, held).of[r]).text, node,
		     count > 1 ? "their" : "its", word_amount(r, held->group->share[r]).text));
}

static json_t *usage_json(struct status_survey *survey, const struct partition_usage *held,
			  const char *node)
{
	uint64_t tokens[PARTCAP_RESOURCES];
	bool breached = false;

	for (partcap_resource r = 0; r < PARTCAP_RESOURCES; r++) {
		tokens[r] = held->partition->has_token[r] ? held->tokens[r] : PARTCAP_UNCAPPED;
		breached |= is_over(survey->usage, held, r);
		if (is_over(survey->usage, held, r) && held->leads_share)
			flag_breach(survey, held, r, node);
	}
	return json_pack("{s:o, s:o, s:o, s:o, s:b, s:o*}", "partition",
			 document_text(held->partition->conf->name), "used",
			 json_of_amounts(held->used), "in_share",
			 json_of_amounts(share_use(survey->usage, held).of), "share",
			 json_of_amounts(held->group->share), "breach", breached, "tokens",
			 partition_has_tokens(held->partition) ? json_of_amounts(tokens) : NULL);
}

/* Says in `text` which sockets strand GPUs, and returns how many GPUs that is. */
static uint64_t survey_sockets(const struct node_usage *on_node, json_t *sockets, struct text *text)
{
	uint64_t total = 0;

	if (!on_node->binds_gpus || !sockets_are_known(on_node))
		return 0;
	for (uint32_t socket = 0; socket < on_node->shape->first.sockets; socket++) {
		uint64_t stranded = socket_stranded_gpus(on_node, socket);
		uint64_t cpus = socket_free_cpus(on_node, socket, true);

		json_array_append_new(sockets,
				      json_pack("{s:o, s:o, s:o}", "free_cpus", json_of_count(cpus),
						"idle_gpus",
						json_of_count(socket_idle_gpus(on_node, socket)),
						"stranded_gpus", json_of_count(stranded)));
		if (stranded)
			text_join(text, "; ",
				  "socket %" PRIu32 " has %s, and each of its GPUs needs %" PRIu64,
				  socket, word_count(cpus, "free CPU").text,
				  socket_gpu_need(on_node, socket));
		total += stranded;
	}
	return total;
}

static uint64_t flag_stranded(struct status_survey *survey, const struct node_usage *on_node,
			      const char *name, json_t *sockets)
{
	char causes[600];
	struct text text = text_open(causes, sizeof(causes));
	uint64_t by_node = node_stranded_gpus(on_node), free[PARTCAP_GPUS];
	uint64_t by_socket = survey_sockets(on_node, sockets, &text);

	for (int r = 0; r < PARTCAP_GPUS; r++)
		free[r] = minus(on_node->has[r], minus(on_node->used[r], on_node->preemptible[r]));
	if (by_socket > by_node)
		flag(survey, "gpus-stranded", "node", name,
		     json_of_format("%s has %s stranded: %s. A job there gets another socket's "
				    "cores or, with enforce-binding, waits.",
				    name, word_count(by_socket, "GPU").text, causes));
	else if (by_node && on_node->ledger->by_owners.closes_gpus)
		flag(survey, "gpus-stranded", "node", name,
		     json_of_format(
			     "%s has %s stranded: an exclusive job without a GPU holds the node.",
			     name, word_count(by_node, "GPU").text));
	else if (by_node)
		flag(survey, "gpus-stranded", "node", name,
		     json_of_format(
			     "%s has %s stranded: %s and %s are free, and a GPU needs %s and %s.",
			     name, word_count(by_node, "GPU").text,
			     word_count(free[PARTCAP_CPUS], "CPU").text,
			     word_size_rough(free[PARTCAP_MEMORY]).text,
			     word_count(on_node->gpu_needs[PARTCAP_CPUS], "CPU").text,
			     word_size_rough(on_node->gpu_needs[PARTCAP_MEMORY]).text));
	return max_of(by_node, by_socket);
}

static uint64_t flag_idle_gpus(struct status_survey *survey, uint32_t number, const char *name)
{
	const struct node_usage *on_node = &survey->usage->nodes[number];
	uint64_t idle = node_idle_gpus(on_node);
	const json_t *job = survey->gpu_waits[number];

	if (!job)
		return 0;
	flag(survey, "gpus-idle-while-jobs-wait", "node", name,
	     json_of_format("%s has %s, enough for job %s, which waits. Run `partcap why %s`.",
			    name, word_count(idle, "idle GPU").text,
			    word_safe(slice_of(activity_job_name(job))).text,
			    word_safe(slice_of(member_text(job, "id"))).text));
	return idle;
}

static json_t *node_json(struct status_survey *survey, uint32_t number)
{
	const struct node_usage *on_node = &survey->usage->nodes[number];
	const char *name = survey->usage->site->cluster->nodes[number].name;
	json_t *partitions = json_array(), *sockets = json_array(), *cpu_jobs;
	const struct ledger_node *ledger = on_node->ledger;
	uint64_t free = (uint64_t)(node_gpus_count(on_node).free + GPUS_EPSILON);
	uint64_t lent[PARTCAP_RESOURCES] = {0}, stranded, idle;

	for (size_t i = 0; i < on_node->partition_count; i++)
		json_array_append_new(partitions,
				      usage_json(survey, &on_node->partitions[i], name));
	for (const struct node_alloc *alloc = ledger->allocs;
	     alloc < ledger->allocs + ledger->alloc_count; alloc++)
		for (int r = 0; alloc->standing.borrows && r < PARTCAP_RESOURCES; r++)
			lent[r] = plus(lent[r], alloc->amounts[r]);
	cpu_jobs = survey_cpu_jobs(survey, number);
	for (int r = 0; r < PARTCAP_RESOURCES; r++)
		lent[r] = plus(lent[r],
			       member_count(json_object_get(cpu_jobs, "loan"), resource_keys[r]));
	stranded = flag_stranded(survey, on_node, name, sockets);
	idle = flag_idle_gpus(survey, number, name);
	return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o*}", "node",
			 document_text(name), "has", json_of_amounts(on_node->has), "used",
			 json_of_amounts(on_node->used), "lent", json_of_amounts(lent), "free_gpus",
			 json_of_count(max_of(free, stranded)), "ready_gpus",
			 json_of_count(on_node->out_of_service ? 0 : minus(free, stranded)),
			 "stranded_gpus", json_of_count(stranded), "idle_gpus_while_jobs_wait",
			 json_of_count(idle), "sockets", sockets, "partitions", partitions,
			 "cpu_jobs", cpu_jobs);
}

static json_t *partition_json(const struct cluster_usage *usage, const struct partition *partition)
{
	uint64_t used[PARTCAP_RESOURCES] = {0}, limit[PARTCAP_RESOURCES] = {0}, nodes = 0;
	uint64_t in_share[PARTCAP_RESOURCES] = {0}, breached = 0;
	const struct partition_policy *rules = partition->rules;

	for (const struct partition_usage *held = usage->partitions;
	     held < usage->partitions + usage->partition_count; held++) {
		bool over = false;

		if (held->partition != partition)
			continue;
		for (partcap_resource r = 0; r < PARTCAP_RESOURCES; r++) {
			used[r] = plus(used[r], held->used[r]);
			in_share[r] = plus(in_share[r], share_use(usage, held).of[r]);
			limit[r] += min_of(held->group->share[r], usage->nodes[held->node].has[r]);
			over |= is_over(usage, held, r);
		}
		nodes++;
		breached += over;
	}
	return json_pack("{s:o, s:s, s:s?, s:s?, s:b, s:o, s:o, s:o, s:o, s:o}", "partition",
			 document_text(partition->conf->name), "mode",
			 partcap_mode_name(partition_mode(partition)), "totals",
			 partition_totals_name(partition), "shares_with",
			 rules ? rules->shares_with : NULL, "borrows", partition_borrows(partition),
			 "nodes", json_of_count(nodes), "nodes_in_breach", json_of_count(breached),
			 "used", json_of_amounts(used), "in_share", json_of_amounts(in_share),
			 "limit", json_of_amounts(limit));
}

/* What is known without seeing a job: the modes, and the wrapper. */
static json_t *outline_json(const json_t *activity, const partcap_site *site, json_t *flags,
			    json_t *notes)
{
	const partcap_policy *policy = site->policy;
	partcap_wrapper wrapper = site->cluster->settings.wrapper;
	json_t *modes = json_object();

	for (size_t i = 0; i < policy->count; i++)
		json_object_set_new(modes, policy->partitions[i].name,
				    json_string(partcap_mode_name(policy->partitions[i].mode)));
	if (policy->gpu_nodes)
		json_object_set_new(modes, ALL_PARTITIONS,
				    json_string(partcap_mode_name(policy_gpu_nodes_mode(policy))));
	if (policy_has_exact(policy) && wrapper_fault(wrapper))
		json_array_append_new(
			notes, json_of_format("Shares that need the wrapper are not enforced: %s.",
					      wrapper_fault(wrapper)));
	return json_pack("{s:o, s:b, s:o, s:b, s:o, s:o, s:o}", "time",
			 json_of_count(member_count(activity, "time")), "complete",
			 !member_is_true(activity, "jobs_hidden"), "modes", modes, "wrapper_needed",
			 policy_has_exact(policy), "wrapper_loaded",
			 wrapper ? json_boolean(!wrapper_fault(wrapper)) : json_null(), "flags",
			 flags, "notes", notes);
}

json_t *activity_status(const json_t *activity, struct cluster_usage *usage)
{
	json_t *notes = activity_count(activity, usage), *nodes = json_array(),
	       *partitions = json_array(), *result, *job;
	struct status_survey survey = {usage, json_array(),
				       activity_find_gpu_waits(activity, usage)};
	bool sees_all = survey.gpu_waits && !member_is_true(activity, "jobs_hidden");
	const partcap_site *site = usage->site;
	size_t index;

	activity_count_supply(activity, usage);
	/* A sum of some of the jobs would pass for an idle cluster. */
	if (member_is_true(activity, "jobs_hidden"))
		flag(&survey, "cannot-see", "what", "jobs",
		     json_string("PrivateData hides other users' jobs, so partcap cannot see "
				 "whether the shares hold. To see them, " SEES_ALL "."));
	for (uint32_t i = 0; sees_all && i < usage->node_count; i++)
		json_array_append_new(nodes, node_json(&survey, i));
	for (size_t i = 0; sees_all && i < site->partition_count; i++)
		json_array_append_new(partitions, partition_json(usage, &site->partitions[i]));
	json_array_foreach(json_object_get(activity, "jobs"), index, job)
		if (!strcmp(member_text(job, "state"), "PENDING"))
			check_queued(&survey, job);
	if (sees_all)
		survey_slurms_counts(&survey, activity);
	result = outline_json(activity, site, survey.flags, notes);
	if (sees_all && policy_gpu_nodes_mode(site->policy) != PARTCAP_MODE_OFF)
		json_object_set_new(result, "gpu_nodes", survey_gpu_nodes(usage, nodes));
	json_object_set_new(result, "partitions", partitions);
	json_object_set_new(result, "nodes", nodes);
	if (!survey.gpu_waits) {
		json_decref(result);
		return NULL;
	}
	free((void *)survey.gpu_waits);
	return result;
}
