/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Arithmetic that saturates, since users choose the numbers. */
#ifndef PARTCAP_ARITH_H
#define PARTCAP_ARITH_H

#include <stdint.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static inline uint64_t min_of(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

static inline uint64_t max_of(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

/* `value`, or `fallback` where it is not given. */
static inline uint64_t or_else(uint64_t value, uint64_t fallback)
{
	return value ? value : fallback;
}

static inline uint64_t plus(uint64_t a, uint64_t b)
{
	return a > UINT64_MAX - b ? UINT64_MAX : a + b;
}

static inline uint64_t minus(uint64_t a, uint64_t b)
{
	return a > b ? a - b : 0;
}

static inline uint64_t times(uint64_t a, uint64_t b)
{
	uint64_t product;

	return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
}

static inline uint64_t div_down(uint64_t a, uint64_t b)
{
	return b > 1 ? a / b : a;
}

static inline uint64_t div_up(uint64_t a, uint64_t b)
{
	return b > 1 ? a / b + (a % b != 0) : a;
}

static inline uint64_t round_up(uint64_t a, uint64_t unit)
{
	return unit > 1 ? times(div_up(a, unit), unit) : a;
}

/* Makes room for one more item. Arrays double, so `count` implies their capacity. */
static inline void *array_grow(void *array, size_t count, size_t size)
{
	return count & (count - 1) ? array : reallocarray(array, count ? count * 2 : 1, size);
}

/* Stops short of PARTCAP_CLEARED. */
static inline uint32_t clamp_u32(uint64_t a)
{
	return (uint32_t)min_of(a, UINT32_MAX - 2);
}

#endif
