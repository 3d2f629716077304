/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whether a partition that borrows can be preempted under preempt/qos. */
#include "base/arith.h"
#include "doctor/doctor.h"
#include "usage/qos.h"
#include "usage/sides.h"

static json_t *all_qos(const struct checkup *checkup)
{
	return json_object_get(checkup->conditions, "qos");
}

/* Whether each partition that lends to the borrower allows a QOS that preempts `victim`. */
static bool is_preempted(const struct checkup *checkup, const struct partition *borrower,
			 const char *victim)
{
	const partcap_site *site = checkup->usage->site;
	const char *name;
	json_t *qos;

	for (const struct partition *lender = site->partitions;
	     lender < site->partitions + site->partition_count; lender++) {
		bool can = !partition_lends_to(checkup->usage, lender, borrower);

		json_object_foreach(all_qos(checkup), name, qos)
			can = can || (qos_is_allowed(checkup->conditions, lender, name) &&
				      qos_preempts(checkup->conditions, name, victim));
		if (!can)
			return false;
	}
	return true;
}

/* Names a QOS that a lender allows, and whose jobs would wait for those of QOS `victim`. */
static bool advise_on_lenders(struct checkup *checkup, const struct partition *borrower,
			      const char *victim)
{
	const partcap_site *site = checkup->usage->site;
	const char *name;
	json_t *qos;

	json_object_foreach(all_qos(checkup), name, qos) {
		if (qos_is_allowed(checkup->conditions, borrower, name) ||
		    qos_preempts(checkup->conditions, name, victim))
			continue;
		for (const struct partition *lender = site->partitions;
		     lender < site->partitions + site->partition_count; lender++)
			if (qos_is_allowed(checkup->conditions, lender, name) &&
			    partition_lends_to(checkup->usage, lender, borrower))
				return checkup_add(
					checkup, false, "qos-does-not-preempt",
					borrower->conf->name,
					json_of_format("QOS %s does not preempt QOS %s, so jobs of "
						       "QOS %s in partition %s wait for what this "
						       "partition has borrowed",
						       name, victim, name, lender->conf->name),
					json_of_format("sacctmgr modify qos %s set Preempt+=%s",
						       name, victim));
	}
	return false;
}

void checkup_borrower_by_qos(struct checkup *checkup, const struct partition *borrower)
{
	char good[1000];
	struct text preempted = text_open(good, sizeof(good));
	const char *name, *kept = NULL;
	json_t *qos;

	json_object_foreach(all_qos(checkup), name, qos) {
		if (!qos_is_allowed(checkup->conditions, borrower, name))
			continue;
		if (is_preempted(checkup, borrower, name))
			text_join(&preempted, ",", "%s", name);
		else if (!kept)
			kept = name;
	}
	if (kept) {
		checkup_add(
			checkup, true, "borrower-not-preempted", borrower->conf->name,
			json_of_format("it borrows, but allows QOS %s, whose jobs the other "
				       "partitions on its nodes cannot requeue or cancel",
				       kept),
			preempted.length
				? json_of_format(FIX_SETS "PartitionName=%s AllowQos=%s",
						 borrower->conf->name, good)
				: json_string(
					  "with sacctmgr, add a QOS with PreemptMode=requeue and "
					  "put it in the Preempt list of each other QOS; then name "
					  "only that QOS in this partition's AllowQos"));
		return;
	}
	json_object_foreach(all_qos(checkup), name, qos)
		if (qos_is_allowed(checkup->conditions, borrower, name) &&
		    advise_on_lenders(checkup, borrower, name))
			return;
}

uint64_t borrower_grace_time(const struct checkup *checkup, const struct partition *borrower)
{
	uint64_t longest = 0;
	const char *name;
	json_t *qos;

	if (borrower->settings->preempt_type != PARTCAP_PREEMPT_BY_QOS)
		return borrower->conf->grace_time;
	json_object_foreach(all_qos(checkup), name, qos)
		if (qos_is_allowed(checkup->conditions, borrower, name))
			longest = max_of(longest, member_count(qos, "grace_time"));
	return longest;
}
