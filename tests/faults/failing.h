/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Fails one allocation of what is linked with it, and moves its clock on. */
#ifndef PARTCAP_FAILING_H
#define PARTCAP_FAILING_H

/* The allocation that brings it to 0 fails. By thread, so that their turns do not matter. */
extern _Thread_local long countdown;

/* Takes in jansson's allocations. */
void failing_start(void);
void failing_skip(int seconds);

#endif
