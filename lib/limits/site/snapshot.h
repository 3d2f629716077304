/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the snapshot's reader and writer agree on. docs/lua.md describes the format. */
#ifndef PARTCAP_SNAPSHOT_H
#define PARTCAP_SNAPSHOT_H

#include "site/cluster.h"

#define SNAPSHOT_VERSION 1
#define SNAPSHOT_SIZE_LIMIT ((size_t)64 << 20)

/* Indexed by the enums of partcap.h. */
extern const char *const unit_words[];
extern const char *const oversubscribe_words[];
extern const char *const wrapper_words[];
extern const char *const preempt_type_words[];
extern const char *const preempt_mode_words[];

#endif
