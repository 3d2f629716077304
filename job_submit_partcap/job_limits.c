/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job_limits.h"

#include "accounting.h"
#include "base/arith.h"
#include "base/text.h"
#include "runtime/front_end.h"
#include "syntax/access.h"

#define MAX_ALTERNATES 16
#define NAME_SIZE 256
/* Each can ask the name service, while slurmctld holds its locks. */
#define MAX_GROUP_LOOKUPS 32

/* slurmctld has its cache whenever it enforces associations. */
static bool has_accounting(void)
{
	return value_checks_accounts(slurm_conf.accounting_storage_enforce);
}

static assoc_mgr_lock_t accounting_locks(void)
{
	return (assoc_mgr_lock_t){
		.assoc = READ_LOCK, .qos = READ_LOCK, .tres = READ_LOCK, .user = READ_LOCK};
}

static bool is_barred(const job_desc_msg_t *desc, const partcap_request *request,
		      part_record_t *partition, const slurmdb_qos_rec_t *qos)
{
	uint32_t minutes = desc->time_min != NO_VAL ? desc->time_min : desc->time_limit;
	const struct access access = {.schedules = partition->state_up & PARTITION_SCHED,
				      .max_time = qos && qos->flags & QOS_FLAG_PART_TIME_LIMIT
							  ? 0
							  : value_count32(partition->max_time, 0),
				      .time_limit = value_count32(minutes, 0),
				      .allow_accounts = partition->allow_accounts,
				      .deny_accounts = partition->deny_accounts,
				      .allow_qos = partition->allow_qos,
				      .deny_qos = partition->deny_qos};

	return access_bars(&access, request->account, qos ? qos->name : NULL) ||
	       (partition->flags & PART_FLAG_ROOT_ONLY && request->user) ||
	       (partition->flags & PART_FLAG_REQ_RESV && !request->reservation) ||
	       (desc->alloc_node && !validate_alloc_node(partition, desc->alloc_node));
}

/* The least time that the job will do with; 0 if it has no limit yet. */
static uint32_t minutes_of(const job_desc_msg_t *desc, const part_record_t *partition)
{
	return (uint32_t)or_else(
		or_else(value_count32(desc->time_min, 0), value_count32(desc->time_limit, 0)),
		value_count32(partition->default_time, 0));
}

static partcap_limits read_partition(const job_desc_msg_t *desc, const partcap_request *request,
				     part_record_t *partition, struct text *default_qos)
{
	partcap_limits limits = {.partition = partition->name};
	const slurmdb_qos_rec_t *qos =
		has_accounting() ? accounting_read_limits(request, partition,
							  minutes_of(desc, partition), &limits)
				 : NULL;

	limits.barred |= is_barred(desc, request, partition, qos);
	if (qos && !request->qos && default_qos && !default_qos->length)
		text_add_slice(default_qos, slice_of(qos->name));
	return limits;
}

/* The partition that takes the jobs of the named one, or NULL. */
static part_record_t *find_open_partition(struct slice name)
{
	char buffer[NAME_SIZE];
	struct text text = text_open(buffer, sizeof(buffer));
	part_record_t *partition;

	text_add_slice(&text, name);
	partition = find_part_record(buffer);
	for (int hops = 0; partition && LAYOUT_AGREES(partition) && hops < MAX_ALTERNATES; hops++) {
		if (partition->state_up & PARTITION_SUBMIT)
			return partition;
		partition = partition->alternate ? find_part_record(partition->alternate) : NULL;
	}
	return NULL;
}

/* Only a reservation of parts of nodes has such a map. */
static void count_cores(const slurmctld_resv_t *reservation, partcap_limits *limits)
{
	bitstr_t *cores = reservation->core_bitmap, *nodes = reservation->node_bitmap;
	const node_record_t *node;

	if (!cores || !nodes)
		return;
	for (int i = 0; (node = next_node(&i)) && LAYOUT_AGREES(node) && i < bit_size(nodes); i++) {
		int32_t first = (int32_t)cr_get_coremap_offset((uint32_t)i);
		int32_t end = first + node->tot_cores;
		uint64_t cpus;

		if (!bit_test(nodes, i) || end > bit_size(cores) || end <= first)
			continue;
		cpus = (uint64_t)bit_set_count_range(cores, first, end) * MAX(node->tpc, 1U);
		limits->per_job[PARTCAP_CPUS] += cpus;
		limits->per_node[PARTCAP_CPUS] = max_of(limits->per_node[PARTCAP_CPUS], cpus);
	}
}

static partcap_limits read_reservation(const job_desc_msg_t *desc)
{
	const slurmctld_resv_t *reservation = find_resv_name(desc->reservation);
	partcap_limits limits = {.source = "its reservation"};

	/* Under these flags a job may also use what is outside. */
	if (!reservation || !LAYOUT_AGREES(reservation) ||
	    reservation->flags & (RESERVE_FLAG_FLEX | RESERVE_FLAG_ANY_NODES))
		return limits;
	limits.nodes = value_count32(reservation->node_cnt, 0);
	count_cores(reservation, &limits);
	return limits;
}

void job_limits_read(const job_desc_msg_t *desc, partcap_request *request,
		     struct job_limits *limits)
{
	assoc_mgr_lock_t locks = accounting_locks();
	struct text default_qos = text_open(limits->default_qos, sizeof(limits->default_qos));
	const char *list =
		slice_of(request->partition).length ? request->partition : default_part_name;
	part_record_t *partitions[MAX_LIMITED_PARTITIONS];
	struct slice name;
	size_t count = 0;

	while (count < MAX_LIMITED_PARTITIONS && slice_next(&list, &name))
		if ((partitions[count] = find_open_partition(name)))
			count++;
	if (has_accounting()) {
		assoc_mgr_lock(&locks);
		accounting_read_default(request, limits->account, sizeof(limits->account));
	}
	for (size_t i = 0; i < count; i++)
		limits->all[i] = read_partition(desc, request, partitions[i], &default_qos);
	if (has_accounting())
		assoc_mgr_unlock(&locks);
	/* This can ask the name service, so only where there is a choice to make. */
	for (size_t i = 0; count > 1 && i < count; i++)
		limits->all[i].barred |= !validate_group(partitions[i], request->user);
	if (slice_of(desc->reservation).length)
		limits->all[count++] = read_reservation(desc);
	request->limits = limits->all;
	request->limit_count = count;
}

/* Fills `all` with the limits of each of the site's partitions, in the site's order. */
static void read_every_partition(const partcap_site *site, const job_desc_msg_t *desc,
				 const partcap_request *request, partcap_limits *all)
{
	assoc_mgr_lock_t locks = accounting_locks();
	int lookups = 0;

	for (size_t i = 0; i < site_partition_count(site); i++) {
		const char *name = site_partition_name(site, i);
		part_record_t *partition = find_part_record((char *)name);

		all[i] = (partcap_limits){.partition = name, .barred = true};
		if (!partition || !LAYOUT_AGREES(partition))
			continue;
		if (has_accounting())
			assoc_mgr_lock(&locks);
		all[i] = read_partition(desc, request, partition, NULL);
		if (has_accounting())
			assoc_mgr_unlock(&locks);
		if (!all[i].barred && partition->allow_groups)
			all[i].barred = lookups++ >= MAX_GROUP_LOOKUPS ||
					!validate_group(partition, request->user);
	}
}

void job_limits_decide(const partcap_site *site, const job_desc_msg_t *desc,
		       partcap_request *request, const struct job_limits *limits,
		       partcap_decision *decision)
{
	partcap_request informed;
	partcap_limits *all;

	request_borrow_by_default_qos(request, site, limits->default_qos);
	partcap_decide(site, request, decision);
	/* Few jobs need this, and a site can have hundreds of partitions. */
	if (!decision->verdicts[decision->count - 1].offers_partition)
		return;
	all = xcalloc(request->limit_count + site_partition_count(site), sizeof(*all));
	memcpy(all, request->limits, request->limit_count * sizeof(*all));
	read_every_partition(site, desc, request, all + request->limit_count);
	informed = *request;
	informed.limits = all;
	informed.limit_count += site_partition_count(site);
	partcap_decide(site, &informed, decision);
	for (size_t i = 0; i < decision->count; i++) {
		decision->verdicts[i].request.limits = request->limits;
		decision->verdicts[i].request.limit_count = request->limit_count;
	}
	xfree(all);
}
