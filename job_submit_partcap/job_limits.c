/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job_limits.h"

#include "base/arith.h"
#include "base/text.h"
#include "syntax/access.h"

#define MAX_ALTERNATES 16
#define NAME_SIZE 256

/* These belong to slurmctld's cache, and are valid only under its accounting locks. */
struct accounting {
	const slurmdb_assoc_rec_t *association;
	const slurmdb_qos_rec_t *qos;
	const slurmdb_qos_rec_t *in_order[2]; /* a limit of the first hides the second's */
};

static void read_default_account(partcap_request *request, struct job_limits *limits)
{
	slurmdb_user_rec_t user = {.uid = request->user};
	struct text name = text_open(limits->account, sizeof(limits->account));

	if (request->account ||
	    assoc_mgr_fill_in_user(acct_db_conn, &user, accounting_enforce, NULL, true))
		return;
	text_add_slice(&name, slice_of(user.default_acct));
	request->account = name.length ? limits->account : NULL;
}

static struct accounting find_accounting(const partcap_request *request,
					 const part_record_t *partition)
{
	slurmdb_assoc_rec_t wanted = {.uid = request->user,
				      .acct = (char *)request->account,
				      .partition = partition->name};
	slurmdb_qos_rec_t named = {.name = (char *)request->qos}, *qos = NULL;
	slurmdb_assoc_rec_t *association = NULL;
	struct accounting found = {0};

	/* Of a list of QOS, Slurm chooses one later. */
	if (!request->account || (request->qos && strchr(request->qos, ',')) ||
	    assoc_mgr_fill_in_assoc(acct_db_conn, &wanted, accounting_enforce, &association,
				    true) ||
	    !association || !LAYOUT_AGREES(association))
		return found;
	assoc_mgr_get_default_qos_info(association, &named);
	if (assoc_mgr_fill_in_qos(acct_db_conn, &named, accounting_enforce, &qos, true) || !qos ||
	    !LAYOUT_AGREES(qos))
		return found;
	found = (struct accounting){association, qos, {partition->qos_ptr, qos}};
	if (qos->flags & QOS_FLAG_OVER_PART_QOS) {
		found.in_order[0] = qos;
		found.in_order[1] = partition->qos_ptr;
	}
	return found;
}

static uint64_t limit_at(const uint64_t *limits, int position)
{
	return limits && position >= 0 ? limits[position] : INFINITE64;
}

/* `member` is the offset of an array of limits in a QOS; `fallback` is the association's. */
static uint64_t limit_in_force(const struct accounting *accounting, size_t member,
			       const uint64_t *fallback, int position)
{
	for (size_t i = 0; i < COUNT_OF(accounting->in_order); i++) {
		const char *qos = (const char *)accounting->in_order[i];
		uint64_t limit =
			qos ? limit_at(*(uint64_t *const *)(qos + member), position) : INFINITE64;

		if (limit != INFINITE64)
			return limit;
	}
	return limit_at(fallback, position);
}

#define QOS_MEMBER(name) offsetof(slurmdb_qos_rec_t, name)

/* A limit on all the jobs of a user, an account or a QOS is one on each of them too. */
static uint64_t job_limit(const struct accounting *accounting, int position)
{
	const slurmdb_assoc_rec_t *association = accounting->association;
	const uint64_t limits[] = {
		limit_in_force(accounting, QOS_MEMBER(max_tres_pj_ctld), association->max_tres_ctld,
			       position),
		limit_in_force(accounting, QOS_MEMBER(grp_tres_ctld), association->grp_tres_ctld,
			       position),
		limit_in_force(accounting, QOS_MEMBER(max_tres_pu_ctld), NULL, position),
		limit_in_force(accounting, QOS_MEMBER(max_tres_pa_ctld), NULL, position)};
	uint64_t least = INFINITE64;

	for (size_t i = 0; i < COUNT_OF(limits); i++)
		least = min_of(least, limits[i]);
	return least;
}

static uint64_t zero_if_none(uint64_t limit)
{
	return limit >= NO_VAL64 ? 0 : limit;
}

static void read_amounts(const struct accounting *accounting, partcap_limits *limits)
{
	slurmdb_tres_rec_t gpu = {.type = (char *)"gres", .name = (char *)"gpu"};
	const int positions[] = {[PARTCAP_CPUS] = TRES_ARRAY_CPU,
				 [PARTCAP_MEMORY] = TRES_ARRAY_MEM,
				 [PARTCAP_GPUS] = assoc_mgr_find_tres_pos(&gpu, true)};

	limits->nodes = clamp_u32(zero_if_none(job_limit(accounting, TRES_ARRAY_NODE)));
	for (int r = 0; r < PARTCAP_RESOURCES; r++) {
		limits->per_job[r] = zero_if_none(job_limit(accounting, positions[r]));
		limits->per_node[r] = zero_if_none(
			limit_in_force(accounting, QOS_MEMBER(max_tres_pn_ctld),
				       accounting->association->max_tres_pn_ctld, positions[r]));
	}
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
	       (partition->flags & PART_FLAG_REQ_RESV && !request->reservation);
}

static partcap_limits read_partition(const job_desc_msg_t *desc, const partcap_request *request,
				     part_record_t *partition, bool has_accounting)
{
	struct accounting accounting =
		has_accounting ? find_accounting(request, partition) : (struct accounting){0};
	partcap_limits limits = {.partition = partition->name,
				 .source = "its QOS or association",
				 .barred = is_barred(desc, request, partition, accounting.qos)};

	if (!accounting.qos)
		return limits;
	limits.lifts_min_nodes = accounting.qos->flags & QOS_FLAG_PART_MIN_NODE;
	limits.lifts_max_nodes = accounting.qos->flags & QOS_FLAG_PART_MAX_NODE;
	if (value_checks_limits(slurm_conf.accounting_storage_enforce))
		read_amounts(&accounting, &limits);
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
	assoc_mgr_lock_t locks = {
		.assoc = READ_LOCK, .qos = READ_LOCK, .tres = READ_LOCK, .user = READ_LOCK};
	/* slurmctld has its cache whenever it enforces associations. */
	bool has_accounting = value_checks_accounts(slurm_conf.accounting_storage_enforce);
	const char *list =
		slice_of(request->partition).length ? request->partition : default_part_name;
	part_record_t *partitions[MAX_LIMITED_PARTITIONS];
	struct slice name;
	size_t count = 0;

	while (count < MAX_LIMITED_PARTITIONS && slice_next(&list, &name))
		if ((partitions[count] = find_open_partition(name)))
			count++;
	if (has_accounting) {
		assoc_mgr_lock(&locks);
		read_default_account(request, limits);
	}
	for (size_t i = 0; i < count; i++)
		limits->all[i] = read_partition(desc, request, partitions[i], has_accounting);
	if (has_accounting)
		assoc_mgr_unlock(&locks);
	/* This can ask the name service, so only where there is a choice to make. */
	for (size_t i = 0; count > 1 && i < count; i++)
		limits->all[i].barred |= !validate_group(partitions[i], request->user);
	if (slice_of(desc->reservation).length)
		limits->all[count++] = read_reservation(desc);
	request->limits = limits->all;
	request->limit_count = count;
}
