/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "accounting.h"

#include "base/arith.h"
#include "base/text.h"

#define QOS_MEMBER(name) offsetof(slurmdb_qos_rec_t, name)

struct accounting {
	const slurmdb_assoc_rec_t *association;
	const slurmdb_qos_rec_t *qos;
	const slurmdb_qos_rec_t *in_order[2]; /* a limit of the first hides the second's */
	uint32_t minutes;		      /* the job's time limit, or 0 */
};

void accounting_read_default(partcap_request *request, char *buffer, size_t size)
{
	slurmdb_user_rec_t user = {.uid = request->user};
	struct text name = text_open(buffer, size);

	if (request->account ||
	    assoc_mgr_fill_in_user(acct_db_conn, &user, accounting_enforce, NULL, true))
		return;
	text_add_slice(&name, slice_of(user.default_acct));
	request->account = name.length ? buffer : NULL;
}

/* NULL if the owner has none that holds in the partition. */
static slurmdb_assoc_rec_t *find_association(const partcap_request *request,
					     const part_record_t *partition)
{
	slurmdb_assoc_rec_t wanted = {.uid = request->user,
				      .acct = (char *)request->account,
				      .partition = partition->name};
	slurmdb_assoc_rec_t *association = NULL;

	return assoc_mgr_fill_in_assoc(acct_db_conn, &wanted, accounting_enforce, &association,
				       true)
		       ? NULL
		       : association;
}

static bool find_accounting(const partcap_request *request, const part_record_t *partition,
			    slurmdb_assoc_rec_t *association, struct accounting *found)
{
	slurmdb_qos_rec_t named = {.name = (char *)request->qos}, *qos = NULL;
	bool job_first;

	/* Of a list of QOS, Slurm chooses one later. */
	if ((request->qos && strchr(request->qos, ',')) || !LAYOUT_AGREES(association))
		return false;
	assoc_mgr_get_default_qos_info(association, &named);
	if (assoc_mgr_fill_in_qos(acct_db_conn, &named, accounting_enforce, &qos, true) || !qos ||
	    !LAYOUT_AGREES(qos))
		return false;
	job_first = qos->flags & QOS_FLAG_OVER_PART_QOS;
	found->association = association;
	found->qos = found->in_order[!job_first] = qos;
	found->in_order[job_first] = partition->qos_ptr;
	return true;
}

static uint64_t limit_at(const uint64_t *limits, int position)
{
	return limits && position >= 0 && limits[position] < NO_VAL64 ? limits[position]
								      : INFINITE64;
}

/* A QOS's LimitFactor scales the association's limits on TRES. */
static uint64_t scaled_at(const struct accounting *accounting, const uint64_t *limits, int position)
{
	uint64_t limit = limit_at(limits, position);

	for (size_t i = 0; limit != INFINITE64 && i < COUNT_OF(accounting->in_order); i++) {
		double factor = accounting->in_order[i] ? accounting->in_order[i]->limit_factor : 0;

		if (factor > 0 && factor < NO_VAL)
			return (double)limit * factor < (double)INT64_MAX
				       ? (uint64_t)((double)limit * factor)
				       : INFINITE64;
	}
	return limit;
}

/* `member` is the offset of an array of limits in a QOS; `fallback` is the association's limit. */
static uint64_t limit_in_force(const struct accounting *accounting, size_t member, int position,
			       uint64_t fallback)
{
	for (size_t i = 0; i < COUNT_OF(accounting->in_order); i++) {
		const char *qos = (const char *)accounting->in_order[i];
		uint64_t limit =
			qos ? limit_at(*(uint64_t *const *)(qos + member), position) : INFINITE64;

		if (limit != INFINITE64)
			return limit;
	}
	return fallback;
}

static uint64_t zero_if_none(uint64_t limit)
{
	return limit == INFINITE64 ? 0 : limit;
}

/* A limit on all the jobs of a user, an account or a QOS is one on each of them too. */
static uint64_t job_limit(const struct accounting *accounting, int position)
{
	const slurmdb_assoc_rec_t *own = accounting->association;
	uint64_t by_minutes = limit_in_force(accounting, QOS_MEMBER(max_tres_mins_pj_ctld),
					     position, limit_at(own->max_tres_mins_ctld, position));
	const uint64_t limits[] = {
		limit_in_force(accounting, QOS_MEMBER(max_tres_pj_ctld), position,
			       scaled_at(accounting, own->max_tres_ctld, position)),
		limit_in_force(accounting, QOS_MEMBER(grp_tres_ctld), position,
			       scaled_at(accounting, own->grp_tres_ctld, position)),
		limit_in_force(accounting, QOS_MEMBER(max_tres_pu_ctld), position, INFINITE64),
		limit_in_force(accounting, QOS_MEMBER(max_tres_pa_ctld), position, INFINITE64),
		accounting->minutes && by_minutes != INFINITE64 ? by_minutes / accounting->minutes
								: INFINITE64};
	uint64_t least = INFINITE64;

	for (size_t i = 0; i < COUNT_OF(limits); i++)
		least = min_of(least, limits[i]);
	return zero_if_none(least);
}

static void read_amounts(const struct accounting *accounting, const double *weights,
			 partcap_limits *limits)
{
	slurmdb_tres_rec_t gpu = {.type = (char *)"gres", .name = (char *)"gpu"};
	const int positions[] = {[PARTCAP_CPUS] = TRES_ARRAY_CPU,
				 [PARTCAP_MEMORY] = TRES_ARRAY_MEM,
				 [PARTCAP_GPUS] = assoc_mgr_find_tres_pos(&gpu, true)};

	limits->nodes = clamp_u32(job_limit(accounting, TRES_ARRAY_NODE));
	limits->billing = job_limit(accounting, TRES_ARRAY_BILLING);
	limits->bills_largest = slurm_conf.priority_flags & BILLS_LARGEST;
	/* With no weights, Slurm bills the CPUs. */
	limits->billing_weights[PARTCAP_CPUS] = 1;
	for (int r = 0; r < PARTCAP_RESOURCES; r++) {
		limits->per_job[r] = job_limit(accounting, positions[r]);
		limits->per_node[r] = zero_if_none(limit_in_force(
			accounting, QOS_MEMBER(max_tres_pn_ctld), positions[r],
			limit_at(accounting->association->max_tres_pn_ctld, positions[r])));
		/* The array is remade when a TRES is added, under another lock than the cache's. */
		if (weights && positions[r] >= 0 &&
		    (size_t)positions[r] < xsize((void *)weights) / sizeof(*weights))
			limits->billing_weights[r] = weights[positions[r]];
	}
}

const slurmdb_qos_rec_t *accounting_read_limits(const partcap_request *request,
						const part_record_t *partition, uint32_t minutes,
						partcap_limits *limits)
{
	struct accounting accounting = {.minutes = minutes};
	slurmdb_assoc_rec_t *association =
		request->account ? find_association(request, partition) : NULL;

	limits->barred = request->account && !association;
	if (!association || !find_accounting(request, partition, association, &accounting))
		return NULL;
	limits->source = "its QOS or association";
	limits->lifts_min_nodes = accounting.qos->flags & QOS_FLAG_PART_MIN_NODE;
	limits->lifts_max_nodes = accounting.qos->flags & QOS_FLAG_PART_MAX_NODE;
	if (value_checks_limits(slurm_conf.accounting_storage_enforce))
		read_amounts(&accounting, partition->billing_weights, limits);
	return accounting.qos;
}
