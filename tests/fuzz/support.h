/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the fuzzers share. They run from the project's root. */
#ifndef PARTCAP_FUZZ_SUPPORT_H
#define PARTCAP_FUZZ_SUPPORT_H

#include <assert.h>
#include <string.h>

#include "base/arith.h"
#include "site/site.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
/* Each fuzzer defines this. `text` is the input and a NUL, and may be changed. */
void fuzz(char *text, size_t size);

/* One of the sites in tests/cases; 0 has several shapes and every kind of rule. */
const partcap_site *fuzz_site(size_t number);
/* Decides, and aborts unless the decision is one that a front end can carry out. */
const partcap_verdict *fuzz_decide(const partcap_site *site, const partcap_request *request);
/* Audits a policy on a cluster, and decides a few jobs in the first partitions. */
void fuzz_apply(const partcap_policy *policy, const partcap_cluster *cluster);

#endif
