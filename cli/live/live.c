/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "live/live.h"

#include "base/text.h"

#ifdef HAVE_LIBSLURM

#include <errno.h>
#include <fcntl.h>
#include <slurm/slurm.h>
#include <slurm/slurm_errno.h>
#include <slurm/slurm_version.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/arith.h"
#include "common/cli.h"
#include "site/cluster.h"
#include "syntax/hostlist.h"
#include "syntax/slurm_values.h"
#include "syntax/token_list.h"

#ifndef CONF_FLAG_ASRU
#define CONF_FLAG_ASRU CTL_CONF_ASRU
#endif

#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(26, 5, 0)
#define free_conf slurm_free_conf
#else
#define free_conf slurm_free_ctl_conf
#endif

#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(23, 2, 0)
#define MAX_CPUS_PER_SOCKET(info) ((info)->max_cpus_per_socket)
#else
#define MAX_CPUS_PER_SOCKET(info) 0
#endif

#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(24, 5, 0)
#define RESTRICTED_CORES(info) ((info)->res_cores_per_gpu)
#else
#define RESTRICTED_CORES(info) 0
#endif

#define HAS_HRES (SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(25, 5, 0))

/* slurm_init() ends the process, with status 1, where it finds no usable slurm.conf. */
static bool can_init(partcap_error *error)
{
	char said[400] = "";
	int ends[2], status = 0;
	pid_t child;
	FILE *output;

	if (pipe(ends))
		return true;
	child = fork();
	if (!child) {
		dup2(ends[1], STDERR_FILENO);
		fclose(stdout);
		slurm_init(NULL);
		_exit(0);
	}
	close(ends[1]);
	output = fdopen(ends[0], "r");
	while (output && fgets(said, sizeof(said), output))
		said[strcspn(said, "\n")] = '\0';
	if (output)
		fclose(output);
	if (child < 0 || waitpid(child, &status, 0) < 0 || !status)
		return true;
	return error_set(
		error,
		"cannot use Slurm's configuration (%s); set SLURM_CONF, or give --cluster SNAPSHOT",
		word_safe(slice_of(strstr(said, "fatal: ") ? strstr(said, "fatal: ") + 7 : said))
			.text);
}

bool live_connect(partcap_error *error)
{
	static bool connected;

	if (connected)
		return true;
	fflush(stdout);
	if (!can_init(error))
		return false;
	slurm_init(NULL);
	connected = true;
	return true;
}

bool live_fail(partcap_error *error, const char *what)
{
	if (errno == ESLURM_ACCESS_DENIED)
		return error_set(error, "cannot see %s, since PrivateData hides them; " SEES_ALL,
				 what);
	return error_set(error, "cannot read %s from slurmctld: %s", what, slurm_strerror(errno));
}

static void read_gpu_defaults(void *list, partcap_defaults *defaults)
{
	void *iterator = list ? slurm_list_iterator_create(list) : NULL;
	const job_defaults_t *given;

	if (!iterator)
		return;
	while ((given = slurm_list_next(iterator))) {
		if (given->type == JOB_DEF_CPU_PER_GPU)
			defaults->cpus_per_gpu = given->value;
		else if (given->type == JOB_DEF_MEM_PER_GPU)
			defaults->memory_per_gpu = given->value;
	}
	slurm_list_iterator_destroy(iterator);
}

/* The question costs a line in slurmctld's log, so it is asked only where it can get an answer. */
static partcap_wrapper probe_wrapper(const slurm_conf_t *conf)
{
	const char *hooks = slice_of(conf->job_submit_plugins).start;
	will_run_response_msg_t *response = NULL;
	job_desc_msg_t job;
	int answer, saved, nowhere;

	/* The job_submit plugin loads the wrapper. Without it, only a second PluginDir can. */
	if (!strstr(hooks, "partcap") && !strchr(slice_of(conf->plugindir).start, ':'))
		return PARTCAP_WRAPPER_ABSENT;
	if (!strstr(hooks, "partcap") && !strstr(hooks, "lua"))
		return PARTCAP_WRAPPER_UNKNOWN;
	slurm_init_job_desc_msg(&job);
	job.partition = PARTCAP_PROBE_PARTITION;
	job.user_id = getuid();
	job.group_id = getgid();
	/* libslurm prints whatever slurmctld says with the answer, as an error. */
	saved = dup(STDERR_FILENO);
	nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC);
	dup2(saved < 0 ? STDERR_FILENO : nowhere, STDERR_FILENO);
	answer = slurm_job_will_run2(&job, &response) ? errno : 0;
	dup2(saved, STDERR_FILENO);
	close(saved);
	close(nowhere);
	return partcap_probe_result(answer);
}

static partcap_cluster *read_settings(const slurm_conf_t *conf)
{
	char *minor = NULL;
	unsigned long major = strtoul(conf->version ? conf->version : "0.0", &minor, 10);
	partcap_settings settings = {
		.name = conf->cluster_name,
		.state_dir = conf->state_save_location,
		.release = (uint32_t)(major * 100 + strtoul(minor + (*minor == '.'), NULL, 10)),
		.one_task_per_core = value_one_task_per_core(conf->select_type_param),
		.allows_core_spec = conf->conf_flags & CONF_FLAG_ASRU,
		.gang = conf->preempt_mode & PREEMPT_MODE_GANG,
		.checks_accounts = value_checks_accounts(conf->accounting_storage_enforce),
		.masks_tokens = conf->prep_plugins && strstr(conf->prep_plugins, "partcap"),
		.lists_hres = HAS_HRES,
		.checks_qos = value_checks_qos(conf->accounting_storage_enforce),
		.wrapper = probe_wrapper(conf),
		.preempt_type = value_preempt_type(conf->preempt_type),
		.preempt_exempt_time = value_count32(conf->preempt_exempt_time, 0),
		.kill_wait = conf->kill_wait,
		.scheduler_parameters = conf->sched_params,
		.backfills = conf->schedtype && strstr(conf->schedtype, "backfill"),
		.defaults = value_defaults(conf->select_type_param, conf->def_mem_per_cpu,
					   conf->max_mem_per_cpu),
	};

	read_gpu_defaults(conf->job_defaults_list, &settings.defaults);
	settings.uses_cons_res = conf->select_type && strstr(conf->select_type, "cons_res");
	if (conf->select_type && strstr(conf->select_type, "linear"))
		settings.defaults.unit = PARTCAP_UNIT_NODE;
	return partcap_cluster_create(&settings);
}

/* Adds the node's hierarchical tokens: those whose layer is that node alone, as counts must be. */
static void add_hres(struct text *gres, const char *node, const license_info_msg_t *licenses)
{
#if HAS_HRES
	for (uint32_t i = 0; i < licenses->num_lic; i++) {
		const slurm_license_info_t *layer = &licenses->lic_array[i];

		if (layer->nodes && !strcmp(layer->nodes, node) && tokens_in(layer->name))
			text_join(gres, ",", "%s:%" PRIu32, layer->name, layer->total);
	}
#else
	(void)gres;
	(void)node;
	(void)licenses;
#endif
}

static bool add_node(partcap_cluster *cluster, const node_info_t *info,
		     const license_info_msg_t *licenses, partcap_error *error)
{
	char gres[4096];
	struct text text = text_open(gres, sizeof(gres));
	partcap_node node = {
		.name = info->name,
		.sockets = (uint32_t)max_of(info->sockets, 1),
		.cores = (uint32_t)max_of(info->cores, 1),
		.cpus = info->cpus_efctv,
		.memory = minus(info->real_memory, info->mem_spec_limit),
		.gres = gres,
		.features = info->features,
		.restricted_cores_per_gpu = RESTRICTED_CORES(info),
	};

	text_add(&text, "%s", info->gres ? info->gres : "");
	add_hres(&text, info->name, licenses);
	/* Where CPUs= counts cores, Slurm hands out no single threads. */
	node.threads =
		info->cpus == node.sockets * node.cores ? 1 : (uint32_t)max_of(info->threads, 1);
	return partcap_cluster_add_node(cluster, &node, error);
}

struct members {
	const partcap_cluster *cluster;
	uint32_t *numbers;
	size_t count;
	partcap_error *error;
};

static bool add_member(const char *name, void *context)
{
	struct members *members = context;
	int64_t number = cluster_find_node(members->cluster, slice_of(name));

	/* Slurm lists no node in state FUTURE to some callers; it takes no job either. */
	if (number >= 0 && members->count < members->cluster->node_count)
		members->numbers[members->count++] = (uint32_t)number;
	return true;
}

static bool add_partition(partcap_cluster *cluster, const partition_info_t *info,
			  const slurm_conf_t *conf, struct members *members)
{
	uint16_t preempt = info->preempt_mode == NO_VAL16 ? conf->preempt_mode : info->preempt_mode;
	partcap_partition partition = {
		.name = info->name,
		.alternate = info->alternate,
		.is_default = info->flags & PART_FLAG_DEFAULT,
		.closed = !(info->state_up & PARTITION_SUBMIT),
		.exclusive_user = info->flags & VALUE_EXCLUSIVE_USER,
		.exclusive_topo = info->flags & VALUE_EXCLUSIVE_TOPO,
		.max_cpus_per_node = value_count32(info->max_cpus_per_node, 0),
		.min_nodes = value_count32(info->min_nodes, 0),
		.max_nodes = value_count32(info->max_nodes, 0),
		.oversubscribe = value_oversubscribe(info->max_share),
		.max_cpus_per_socket = value_count32(MAX_CPUS_PER_SOCKET(info), 0),
		.priority_tier = info->priority_tier,
		.preempt_mode = value_preempt_mode(preempt),
		.grace_time = value_count32(info->grace_time, 0),
		.defaults =
			value_defaults(info->cr_type, info->def_mem_per_cpu, info->max_mem_per_cpu),
	};

	partition.defaults.suspends = preempt & PREEMPT_MODE_SUSPEND;
	read_gpu_defaults(info->job_defaults_list, &partition.defaults);
	members->count = 0;
	if (!hostlist_each(info->nodes, add_member, members))
		return error_set(members->error, "partition %s: cannot read its list of nodes",
				 info->name);
	return partcap_cluster_add_partition(cluster, &partition, members->numbers, members->count,
					     members->error);
}

static partcap_cluster *build(const slurm_conf_t *conf, const node_info_msg_t *nodes,
			      const partition_info_msg_t *partitions,
			      const license_info_msg_t *licenses, partcap_error *error)
{
	partcap_cluster *cluster = read_settings(conf);
	struct members members = {cluster, calloc(nodes->record_count + 1, sizeof(uint32_t)), 0,
				  error};
	bool ok = (cluster && members.numbers) || error_set(error, "out of memory");

	for (uint32_t i = 0; ok && i < nodes->record_count; i++)
		ok = !nodes->node_array[i].name ||
		     add_node(cluster, &nodes->node_array[i], licenses, error);
	for (uint32_t i = 0; ok && i < partitions->record_count; i++)
		ok = add_partition(cluster, &partitions->partition_array[i], conf, &members);
	free(members.numbers);
	if (ok)
		return cluster;
	partcap_cluster_destroy(cluster);
	return NULL;
}

partcap_cluster *live_read_cluster(partcap_error *error)
{
	partition_info_msg_t *partitions = NULL;
	partcap_cluster *cluster = NULL;
	node_info_msg_t *nodes = NULL;
	license_info_msg_t *licenses = NULL;
	slurm_conf_t *conf = NULL;

	if (!live_connect(error))
		return NULL;
	if (slurm_load_ctl_conf(0, &conf))
		live_fail(error, "the configuration");
	else if (slurm_load_node(0, &nodes, SHOW_ALL | SHOW_FUTURE | SHOW_LOCAL))
		live_fail(error, "the nodes");
	else if (slurm_load_partitions(0, &partitions, SHOW_ALL | SHOW_LOCAL))
		live_fail(error, "the partitions");
	else if (HAS_HRES && slurm_load_licenses(0, &licenses, SHOW_ALL))
		live_fail(error, "the hierarchical resources");
	else
		cluster = build(conf, nodes, partitions, licenses, error);
	slurm_free_license_info_msg(licenses);
	slurm_free_partition_info_msg(partitions);
	slurm_free_node_info_msg(nodes);
	free_conf(conf);
	return cluster;
}

#else

bool live_connect(partcap_error *error)
{
	return error_set(
		error,
		"this partcap was built without libslurm, so it cannot read a live cluster; "
		"install Slurm's development files and build again, or give --cluster SNAPSHOT");
}

bool live_fail(partcap_error *error, const char *what)
{
	(void)what;
	return live_connect(error);
}

partcap_cluster *live_read_cluster(partcap_error *error)
{
	live_connect(error);
	return NULL;
}

#endif
