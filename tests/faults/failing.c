/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "failing.h"

#include <errno.h>
#include <jansson.h>
#include <stdlib.h>
#include <time.h>

_Thread_local long countdown = -1;
static _Thread_local time_t skipped;

#define FAILING(type, name, parameters, arguments)                                                 \
	type real_##name parameters __asm__("__real_" #name);                                      \
	type wrap_##name parameters __asm__("__wrap_" #name);                                      \
	type wrap_##name parameters                                                                \
	{                                                                                          \
		return --countdown ? real_##name arguments : (errno = ENOMEM, NULL);               \
	}

FAILING(void *, malloc, (size_t size), (size))
FAILING(void *, calloc, (size_t count, size_t size), (count, size))
FAILING(void *, realloc, (void *old, size_t size), (old, size))
FAILING(void *, reallocarray, (void *old, size_t count, size_t size), (old, count, size))
FAILING(char *, strdup, (const char *text), (text))
FAILING(char *, strndup, (const char *text, size_t size), (text, size))

int real_clock_gettime(clockid_t clock, struct timespec *now) __asm__("__real_clock_gettime");
int wrap_clock_gettime(clockid_t clock, struct timespec *now) __asm__("__wrap_clock_gettime");

int wrap_clock_gettime(clockid_t clock, struct timespec *now)
{
	int result = real_clock_gettime(clock, now);

	if (clock != CLOCK_REALTIME)
		now->tv_sec += skipped;
	return result;
}

void failing_start(void)
{
	json_set_alloc_funcs(wrap_malloc, free);
}

void failing_skip(int seconds)
{
	skipped += seconds;
}
