/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whole files, read and written so that neither can block or be seen half done. */
#ifndef PARTCAP_FILE_H
#define PARTCAP_FILE_H

#include <sys/types.h>

#include "partcap.h"

/* Enough to tell that a file was replaced or edited. All zero for one that is missing. */
struct file_stamp {
	uint64_t device, inode, size, modified_ns, changed_ns;
};

struct file_stamp file_stamp_take(const char *path);
bool file_stamp_equal(const struct file_stamp *a, const struct file_stamp *b);
/* The caller frees the result, which also ends in a NUL. */
char *file_read(const char *path, size_t limit, size_t *length, partcap_error *error);
/* All of `data` or none. The file is opened anew each time, so it can be rotated freely. */
bool file_append(const char *path, const char *data, size_t length, partcap_error *error);
/* A new file honours the umask. One that was there keeps its mode and, where possible, its owner.
 */
bool file_replace(const char *path, const char *data, size_t length, partcap_error *error);
/* The same, but the file gets no permission that the mode `most` lacks. */
bool file_replace_within(const char *path, mode_t most, const char *data, size_t length,
			 partcap_error *error);

#endif
