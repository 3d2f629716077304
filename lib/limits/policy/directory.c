/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Turns the users and groups of an exemption into numbers. */
#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>

#include "base/arith.h"
#include "base/size.h"
#include "policy/exemption.h"

#define LARGEST_ENTRY ((size_t)16 << 20)

static bool ids_add(struct ids *ids, uint32_t id)
{
	uint32_t *values = array_grow(ids->values, ids->count, sizeof(*values));

	if (!values)
		return false;
	values[ids->count++] = id;
	ids->values = values;
	return true;
}

static int id_compare(const void *a, const void *b)
{
	return (*(const uint32_t *)a > *(const uint32_t *)b) -
	       (*(const uint32_t *)a < *(const uint32_t *)b);
}

static void ids_sort(struct ids *ids)
{
	if (ids->count)
		qsort(ids->values, ids->count, sizeof(*ids->values), id_compare);
}

static bool is_number(const char *name, uint32_t *id)
{
	uint64_t value;

	if (!count_parse(name, &value) || value >= UINT32_MAX)
		return false;
	*id = (uint32_t)value;
	return true;
}

static bool find_user(const char *name, uint32_t *id)
{
	struct passwd entry, *found = NULL;
	char buffer[16384];

	if (getpwnam_r(name, &entry, buffer, sizeof(buffer), &found) || !found)
		return false;
	*id = found->pw_uid;
	return true;
}

static bool add_user(struct exemption *exemption, const char *name, bool look_up)
{
	uint32_t id;

	if (is_number(name, &id) || (look_up && find_user(name, &id)))
		return ids_add(&exemption->users, id);
	if (look_up)
		exemption->unknown = name;
	return true;
}

static bool add_group(struct exemption *exemption, const char *name, bool look_up)
{
	struct group entry, *found = NULL;
	char *buffer = NULL;
	uint32_t id = 0;
	bool numbered = is_number(name, &id), ok = true;
	int status = ERANGE;

	for (size_t size = 4096; look_up && ok && status == ERANGE && size <= LARGEST_ENTRY;
	     size *= 4) {
		free(buffer);
		buffer = malloc(size);
		ok = buffer != NULL;
		if (ok)
			status = numbered ? getgrgid_r(id, &entry, buffer, size, &found)
					  : getgrnam_r(name, &entry, buffer, size, &found);
	}
	if (found || numbered)
		ok = ok && ids_add(&exemption->groups, found ? found->gr_gid : id);
	else if (look_up)
		exemption->unknown = name;
	for (char **member = found ? found->gr_mem : NULL; ok && member && *member; member++)
		ok = !find_user(*member, &id) || ids_add(&exemption->users, id);
	free(buffer);
	return ok;
}

bool exemption_needs_lookup(const struct exemption *exemption)
{
	size_t i;
	json_t *name;
	uint32_t id;

	json_array_foreach(exemption->names, i, name)
		if (exemption->kind == EXEMPT_USER && !is_number(json_string_value(name), &id))
			return true;
	return exemption->kind == EXEMPT_GROUP;
}

bool exemption_resolve(struct exemption *exemption, bool look_up)
{
	size_t i;
	json_t *name;

	if (exemption->kind != EXEMPT_USER && exemption->kind != EXEMPT_GROUP)
		return true;
	exemption->users.count = exemption->groups.count = 0;
	json_array_foreach(exemption->names, i, name)
		if (!(exemption->kind == EXEMPT_USER ? add_user : add_group)(
			    exemption, json_string_value(name), look_up))
			return false;
	ids_sort(&exemption->users);
	ids_sort(&exemption->groups);
	return true;
}
