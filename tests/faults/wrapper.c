/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Linked into a copy of the wrapper, so that tests can make its safety nets fire. A fault is on
 * while StateSaveLocation has a file of its name.
 */
#include <unistd.h>

#include "select_partcap/call.h"

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): ld --wrap sets the names.
 */
int __real_share_test(struct call *call, uint16_t mode);
int __wrap_share_test(struct call *call, uint16_t mode);
void __real_tracking_remove(const job_record_t *job);
void __wrap_tracking_remove(const job_record_t *job);
partcap_ledger *__real_partcap_ledger_create(const partcap_site *site);
partcap_ledger *__wrap_partcap_ledger_create(const partcap_site *site);
size_t __real_slurm_xsize(void *record);
size_t __wrap_slurm_xsize(void *record);

static bool is_on(const char *fault)
{
	char *file = xstrdup_printf("%s/%s", slurm_conf.state_save_location, fault);
	bool exists = !access(file, F_OK);

	xfree(file);
	return exists;
}

int __wrap_share_test(struct call *call, uint16_t mode)
{
	if (is_on("placed-unchecked"))
		return call_cons_tres(call, call->nodes, mode, call->candidates);
	return __real_share_test(call, mode);
}

void __wrap_tracking_remove(const job_record_t *job)
{
	if (!is_on("end-missed"))
		__real_tracking_remove(job);
}

partcap_ledger *__wrap_partcap_ledger_create(const partcap_site *site)
{
	return is_on("no-ledger") ? NULL : __real_partcap_ledger_create(site);
}

size_t __wrap_slurm_xsize(void *record)
{
	size_t size = __real_slurm_xsize(record);

	return size == sizeof(job_record_t) && is_on("other-layout") ? size + 8 : size;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
