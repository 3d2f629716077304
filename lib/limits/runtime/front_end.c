/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "runtime/front_end.h"

#include "site/site.h"

size_t site_partition_count(const partcap_site *site)
{
	return site->partition_count;
}

const char *site_partition_name(const partcap_site *site, size_t index)
{
	return site->partitions[index].conf->name;
}

bool site_has_borrowing_qos(const partcap_site *site)
{
	return site->policy->gpu_nodes && site->policy->gpu_nodes->borrowing_qos;
}

void request_borrow_by_default_qos(partcap_request *request, const partcap_site *site,
				   const char *qos)
{
	if (!request->qos && policy_qos_borrows(site->policy, qos))
		request->qos = qos;
}
