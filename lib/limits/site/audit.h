/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the parts of the audit share. */
#ifndef PARTCAP_AUDIT_H
#define PARTCAP_AUDIT_H

#include "site/site.h"

struct audit {
	const partcap_site *site;
	const char *partition; /* "" for a finding about the whole policy */
	partcap_finding_fn *report;
	void *context;
	size_t broken;
	char fix[512];
};

enum weight {
	ADVICE,
	BREAKS,
};

/* The fix comes first, then the finding. */
PRINTF_LIKE(2) void audit_fix(struct audit *audit, const char *format, ...);
PRINTF_LIKE(4)
void audit_found(struct audit *audit, enum weight weight, const char *code, const char *format,
		 ...);

/* Faults in the policy itself, which show only on a cluster. */
void audit_overrides(struct audit *audit, const struct partition *partition);
void audit_allowances(struct audit *audit, const struct partition *partition);
void audit_tokens(struct audit *audit, const struct partition *partition);
/* For ExclusiveUser and ExclusiveTopo. */
void audit_exclusive(struct audit *audit, const struct partition *partition);
void audit_exact(struct audit *audit, const struct partition *partition);
void audit_gpu_nodes(struct audit *audit);
void audit_exemptions(struct audit *audit);

#endif
