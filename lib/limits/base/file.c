/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/text.h"

#define ACL_ATTRIBUTE "system.posix_acl_access"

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

/* As mkostemp(), but the kernel applies the umask, which no thread of slurmctld may set to read. */
static int open_draft(const char *path, mode_t mode, char draft[PATH_MAX])
{
	struct text name = text_open(draft, PATH_MAX);
	uint64_t unique;

	if (getrandom(&unique, sizeof(unique), 0) < 0)
		return -1;
	text_add(&name, "%s.%016" PRIx64, path, unique);
	if (name.cut) {
		errno = ENAMETOOLONG;
		return -1;
	}
	return open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
}

/* With an ACL, a mode's group bits are only its mask: alone they could open the file to more. */
static bool copy_acl(const char *path, int fd)
{
	char acl[4096];
	ssize_t length = getxattr(path, ACL_ATTRIBUTE, acl, sizeof(acl));

	if (length >= 0)
		return !fsetxattr(fd, ACL_ATTRIBUTE, acl, (size_t)length, 0);
	/* The draft may have got one from its folder. */
	return errno == ENOTSUP ||
	       (errno == ENODATA && (!fremovexattr(fd, ACL_ATTRIBUTE) || errno == ENODATA));
}

/* Only root can keep another's ownership. A group that is not the old one gets what others get. */
static bool copy_access(const char *path, const struct stat *old, mode_t most, int fd)
{
	bool same_group =
		!fchown(fd, old->st_uid, old->st_gid) || !fchown(fd, (uid_t)-1, old->st_gid);
	mode_t mode = old->st_mode & most;

	if (!same_group || !copy_acl(path, fd))
		mode &= ~(mode_t)S_IRWXG | (mode & S_IRWXO) << 3;
	return !fchmod(fd, mode);
}

bool file_replace_within(const char *path, mode_t most, const char *data, size_t length,
			 partcap_error *error)
{
	char draft[PATH_MAX];
	struct stat old;
	bool exists = !stat(path, &old), done;
	int fd = open_draft(path, exists ? 0600 : 0666 & most, draft);

	if (fd < 0)
		return fail(error, path, "write");
	done = (!exists || copy_access(path, &old, most, fd)) && write_all(fd, data, length) &&
	       !fsync(fd) && !rename(draft, path);
	if (!done) {
		fail(error, path, "write");
		unlink(draft);
	}
	close(fd);
	return done;
}

bool file_replace(const char *path, const char *data, size_t length, partcap_error *error)
{
	return file_replace_within(path, 0777, data, length, error);
}
