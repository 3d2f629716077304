/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Decodes the numbers in Slurm's public API, which have not changed from 22.05 to 26.05.
 * For the front ends, which meet the same numbers in records, in RPC replies and in Lua.
 */
#ifndef PARTCAP_SLURM_VALUES_H
#define PARTCAP_SLURM_VALUES_H

#include <string.h>

#include "partcap.h"

#define VALUE_PER_CPU ((uint64_t)1 << 63)
#define VALUE_BAD_MEMORY 2044
#define VALUE_BAD_GRES 2072
#define VALUE_BAD_CPU_COUNT 2069
#define VALUE_PARTITION_UNAVAILABLE 2070
/* In bitflags. */
#define VALUE_BIND_GRES ((uint64_t)1 << 4)
#define VALUE_SPREAD ((uint64_t)1 << 8)
#define VALUE_TASKS_SET ((uint64_t)1 << 14)
#define VALUE_UNSET_16 0xfffeU
#define VALUE_UNSET_32 0xfffffffeU
#define VALUE_UNSET_64 (UINT64_MAX - 1)

/* 0 for "not set" and "unlimited"; `zero` stands for a count that is given as 0. */
static inline uint32_t value_count32(uint32_t value, uint32_t zero)
{
	return value >= VALUE_UNSET_32 ? 0 : value ? value : zero;
}

static inline uint32_t value_count16(uint16_t value, uint32_t zero)
{
	return value >= VALUE_UNSET_16 ? 0 : value ? value : zero;
}

/* For the fields in which Slurm reads 65535 as a count, not as "unlimited". */
static inline uint32_t value_amount16(uint16_t value, uint32_t zero)
{
	return value == UINT16_MAX ? value : value_count16(value, zero);
}

static inline partcap_memory value_memory(uint64_t value)
{
	if (value == VALUE_UNSET_64)
		return (partcap_memory){PARTCAP_MEMORY_UNSET, 0};
	return (partcap_memory){value & VALUE_PER_CPU ? PARTCAP_MEMORY_PER_CPU
						      : PARTCAP_MEMORY_PER_NODE,
				value & ~VALUE_PER_CPU};
}

/* From SelectTypeParameters, and the fields that hold DefMemPer... and MaxMemPer... */
static inline partcap_defaults value_defaults(unsigned select, uint64_t default_memory,
					      uint64_t max_memory)
{
	enum {
		CPU = 0x1,
		SOCKET = 0x2,
		CORE = 0x4,
		MEMORY = 0x10
	};

	return (partcap_defaults){
		.unit = select & SOCKET ? PARTCAP_UNIT_SOCKET
			: select & CORE ? PARTCAP_UNIT_CORE
			: select & CPU	? PARTCAP_UNIT_CPU
					: PARTCAP_UNIT_UNSET,
		.memory_untracked = !(select & MEMORY),
		.default_memory = value_memory(default_memory == UINT64_MAX ? VALUE_UNSET_64
									    : default_memory),
		.max_memory = value_memory(max_memory == UINT64_MAX ? VALUE_UNSET_64 : max_memory),
	};
}

/* From AccountingStorageEnforce, whose bits the public headers leave out. */
static inline bool value_checks_accounts(unsigned enforce)
{
	return enforce & 0x1;
}

static inline bool value_checks_limits(unsigned enforce)
{
	return enforce & 0x2;
}

static inline bool value_checks_qos(unsigned enforce)
{
	return enforce & 0x8;
}

static inline bool value_one_task_per_core(unsigned select)
{
	return select & 0x100;
}

static inline partcap_preempt_type value_preempt_type(const char *plugin)
{
	if (plugin && strstr(plugin, "partition_prio"))
		return PARTCAP_PREEMPT_BY_PARTITION;
	return plugin && strstr(plugin, "qos") ? PARTCAP_PREEMPT_BY_QOS : PARTCAP_PREEMPT_BY_NONE;
}

static inline partcap_preempt_mode value_preempt_mode(unsigned mode)
{
	if (mode & 0x1)
		return PARTCAP_PREEMPT_SUSPEND;
	return mode & 0x2   ? PARTCAP_PREEMPT_REQUEUE
	       : mode & 0x8 ? PARTCAP_PREEMPT_CANCEL
			    : PARTCAP_PREEMPT_OFF;
}

/* In a partition's flags. Before 24.05 the second fits no partition's 16 bits, and so is never set.
 */
#define VALUE_EXCLUSIVE_USER (1U << 6)
#define VALUE_EXCLUSIVE_TOPO (1U << 16)

static inline partcap_oversubscribe value_oversubscribe(uint16_t max_share)
{
	const unsigned force = 0x8000;

	if (!max_share)
		return PARTCAP_OVERSUBSCRIBE_EXCLUSIVE;
	if ((max_share & ~force) <= 1)
		return PARTCAP_OVERSUBSCRIBE_NO;
	return max_share & force ? PARTCAP_OVERSUBSCRIBE_FORCE : PARTCAP_OVERSUBSCRIBE_YES;
}

#endif
