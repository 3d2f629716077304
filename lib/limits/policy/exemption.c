/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "policy/exemption.h"

#include <stdlib.h>
#include <time.h>

#include "policy/names.h"
#include "policy/policy.h"

const char *const exemption_keys[] = {"users", "groups", "accounts", "qos", "reservations"};

void exemption_clear(struct exemption *exemption)
{
	json_decref(exemption->names);
	json_decref(exemption->partitions);
	free((void *)exemption->sorted_names);
	free((void *)exemption->sorted_partitions);
	free(exemption->users.values);
	free(exemption->groups.values);
}

static bool ids_have(const struct ids *ids, uint32_t id)
{
	size_t low = 0, high = ids->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (ids->values[middle] < id)
			low = middle + 1;
		else
			high = middle;
	}
	return low < ids->count && ids->values[low] == id;
}

static bool covers(const struct exemption *exemption, const partcap_request *request)
{
	switch (exemption->kind) {
	case EXEMPT_ACCOUNT:
		return names_have(exemption->names, slice_of(request->account), true);
	case EXEMPT_QOS:
		return names_have_all(exemption->names, request->qos, true);
	case EXEMPT_RESERVATION:
		return names_have_all(exemption->names, request->reservation, false);
	default:
		return ids_have(&exemption->users, request->user) ||
		       (request->has_group && ids_have(&exemption->groups, request->group));
	}
}

bool exemption_is_checked(enum exemption_kind kind, const partcap_settings *settings)
{
	if (kind != EXEMPT_ACCOUNT && kind != EXEMPT_QOS)
		return true;
	return settings && settings->checks_accounts &&
	       (kind == EXEMPT_ACCOUNT || settings->checks_qos);
}

const struct exemption *exemption_find(const partcap_policy *policy,
				       const partcap_settings *settings,
				       const partcap_request *request, const char *partition)
{
	int64_t now = request->time ? request->time : policy->read_at;

	for (size_t i = 0; i < policy->exemption_count; i++) {
		const struct exemption *exemption = &policy->exemptions[i];

		if ((!exemption->expires || now < exemption->expires) &&
		    exemption_is_checked(exemption->kind, settings) && covers(exemption, request) &&
		    (!exemption->partitions ||
		     names_have(exemption->partitions, slice_of(partition), false)))
			return exemption;
	}
	return NULL;
}
