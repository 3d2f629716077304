/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

static uint64_t nanoseconds(struct timespec time)
{
	return (uint64_t)time.tv_sec * 1000000000U + (uint64_t)time.tv_nsec;
}

struct file_stamp file_stamp_take(const char *path)
{
	struct stat status;

	if (stat(path, &status))
		return (struct file_stamp){0};
	return (struct file_stamp){status.st_dev, status.st_ino, (uint64_t)status.st_size,
				   nanoseconds(status.st_mtim), nanoseconds(status.st_ctim)};
}

bool file_stamp_equal(const struct file_stamp *a, const struct file_stamp *b)
{
	return !memcmp(a, b, sizeof(*a));
}

static bool fail(partcap_error *error, const char *path, const char *action)
{
	char buffer[128];

	return error_set(error, "%s: cannot %s: %s", path, action,
			 strerror_r(errno, buffer, sizeof(buffer)));
}

static char *read_open(int fd, const char *path, size_t limit, size_t *length, partcap_error *error)
{
	struct stat status;
	ssize_t got = 0;
	char *data;

	if (fstat(fd, &status) || !S_ISREG(status.st_mode)) {
		error_set(error, "%s: not a regular file", path);
		return NULL;
	}
	if ((uint64_t)status.st_size > limit) {
		error_set(error, "%s: larger than the limit of %zu MiB", path, limit >> 20);
		return NULL;
	}
	data = malloc((size_t)status.st_size + 1);
	if (!data) {
		error_set(error, "%s: out of memory", path);
		return NULL;
	}
	for (*length = 0; *length < (size_t)status.st_size; *length += (size_t)got) {
		got = TEMP_FAILURE_RETRY(
			read(fd, data + *length, (size_t)status.st_size - *length));
		if (got <= 0)
			break;
	}
	if (got < 0) {
		fail(error, path, "read");
		free(data);
		return NULL;
	}
	data[*length] = '\0';
	return data;
}

char *file_read(const char *path, size_t limit, size_t *length, partcap_error *error)
{
	/* Without O_NONBLOCK a FIFO in the file's place would hang slurmctld. */
	int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC | O_NOCTTY);
	char *data = NULL;

	if (fd < 0) {
		fail(error, path, "read");
	} else {
		data = read_open(fd, path, limit, length, error);
		close(fd);
	}
	if (!data && error)
		error->unreadable = true;
	return data;
}

static bool write_all(int fd, const char *data, size_t length)
{
	while (length) {
		ssize_t written = TEMP_FAILURE_RETRY(write(fd, data, length));

		if (written <= 0)
			return false;
		data += written;
		length -= (size_t)written;
	}
	return true;
}

bool file_append(const char *path, const char *data, size_t length, partcap_error *error)
{
	int fd =
		open(path, O_WRONLY | O_APPEND | O_CREAT | O_NONBLOCK | O_CLOEXEC | O_NOCTTY, 0640);
	struct stat status;
	bool done = false;

	if (fd < 0)
		return fail(error, path, "write");
	if (fstat(fd, &status) || !S_ISREG(status.st_mode)) {
		error_set(error, "%s: not a regular file", path);
	} else if (write_all(fd, data, length)) {
		done = true;
	} else {
		fail(error, path, "write");
		if (ftruncate(fd, status.st_size))
			fail(error, path, "remove a half-written line");
	}
	close(fd);
	return done;
}

bool file_replace(const char *path, const char *data, size_t length, partcap_error *error)
{
	char draft[PATH_MAX];
	struct text name = text_open(draft, sizeof(draft));
	bool done;
	int fd;

	text_add(&name, "%s.XXXXXX", path);
	fd = mkostemp(draft, O_CLOEXEC);
	if (fd < 0)
		return fail(error, path, "write");
	done = write_all(fd, data, length) && !fchmod(fd, 0644) && !fsync(fd) &&
	       !rename(draft, path);
	if (!done) {
		fail(error, path, "write");
		unlink(draft);
	}
	close(fd);
	return done;
}
