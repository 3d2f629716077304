/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the delimiter and the columns in sacct's header line. */
#include <ctype.h>
#include <string.h>

#include "base/arith.h"
#include "replay/sacct/sacct_column.h"

static const struct sacct_column known[] = {
	{"JobID", F_ID, WORD},
	{"JobIDRaw", F_ID, WORD},
	{"Partition", F_PARTITION, LIST},
	{"User", F_USER, WORD},
	{"UID", F_UID, WORD},
	{"Account", F_ACCOUNT, WORD},
	{"QOS", F_QOS, WORD},
	{"Reservation", F_RESERVATION, WORD},
	{"Cluster", F_CLUSTER, WORD},
	{"Submit", F_SUBMIT, WORD},
	{"Eligible", F_ELIGIBLE, WORD},
	{"Reason", F_REASON, WORD},
	{"Start", F_START, WORD},
	{"End", F_END, WORD},
	{"Elapsed", F_ELAPSED, WORD},
	{"ElapsedRaw", F_ELAPSED, WORD},
	{"NodeList", F_NODES, LIST},
	{"ReqTRES", F_REQ_TRES, LIST},
	{"AllocTRES", F_ALLOC_TRES, LIST},
	{"ReqCPUS", F_REQ_CPUS, WORD},
	{"AllocCPUS", F_ALLOC_CPUS, WORD},
	{"NCPUS", F_ALLOC_CPUS, WORD},
	{"ReqMem", F_REQ_MEMORY, WORD},
	{"ReqNodes", F_REQ_NODES, WORD},
	{"AllocNodes", F_ALLOC_NODES, WORD},
	{"NNodes", F_ALLOC_NODES, WORD},
	{"ReqGRES", F_REQ_GRES, LIST},
	{"AllocGRES", F_ALLOC_GRES, LIST},
	{"SubmitLine", F_SUBMIT_LINE, TEXT},
	{"JobName", F_OTHER, TEXT},
	{"Comment", F_OTHER, TEXT},
	{"AdminComment", F_ADMIN_COMMENT, TAME_TEXT},
	{"SystemComment", F_OTHER, TAME_TEXT},
	{"Constraints", F_CONSTRAINT, TEXT},
	{"WorkDir", F_OTHER, TAME_TEXT},
	{"Extra", F_OTHER, TAME_TEXT},
	{"StdIn", F_OTHER, TAME_TEXT},
	{"StdOut", F_OTHER, TAME_TEXT},
	{"StdErr", F_OTHER, TAME_TEXT},
	{"Container", F_OTHER, TAME_TEXT},
	{"WCKey", F_OTHER, TAME_TEXT},
	{"Flags", F_OTHER, LIST},
	{"Licenses", F_OTHER, LIST},
	{"State", F_OTHER, WORD},
	{"ExitCode", F_OTHER, WORD},
};

static const struct sacct_column other_word = {"", F_OTHER, WORD}, other_list = {"", F_OTHER, LIST};
static const struct sacct_column no_column = {"", F_OTHER, NOTHING};

static const struct sacct_column *find_column(struct slice name)
{
	while (name.length && strchr(" \"", *name.start))
		name = (struct slice){name.start + 1, name.length - 1};
	while (name.length && strchr(" \"", name.start[name.length - 1]))
		name.length--;
	for (size_t i = 0; i < COUNT_OF(known); i++)
		if (strlen(known[i].name) == name.length &&
		    !strncasecmp(known[i].name, name.start, name.length))
			return &known[i];
	if (!name.length)
		return &no_column;
	return memmem(name.start, name.length, "TRES", 4) ? &other_list : &other_word;
}

/* Whatever stands between the first two names. */
static bool find_delimiter(const char *line, struct sacct_layout *layout)
{
	size_t length = 0;

	line += strspn(line, " #");
	layout->quotes = *line == '"';
	line += layout->quotes;
	while (isalnum((unsigned char)*line))
		line++;
	line += layout->quotes && *line == '"';
	line += strspn(line, " ");
	while (line[length] && !isalnum((unsigned char)line[length]) &&
	       !strchr(" \"", line[length]))
		length++;
	if (length >= sizeof(layout->delimiter))
		return false;
	memcpy(layout->delimiter, length ? line : " ", max_of(length, 1));
	layout->quotes |= length == 1 && strchr(",;\t", *line);
	return true;
}

static const char *missing_column(const struct sacct_layout *layout)
{
	const char *const *has = layout->names;

	if (!has[F_ID])
		return "JobID";
	if (!has[F_PARTITION])
		return "Partition";
	if (has[F_REQ_TRES] || has[F_ALLOC_TRES])
		return NULL;
	if (!has[F_REQ_CPUS] && !has[F_ALLOC_CPUS])
		return "ReqTRES or AllocTRES";
	return has[F_REQ_MEMORY] ? NULL : "ReqTRES, AllocTRES or ReqMem";
}

enum header sacct_read_header(const char *line, struct sacct_layout *layout, partcap_error *error)
{
	struct sacct_layout found = {0};
	size_t named = 0, words = 0;

	if (!find_delimiter(line, &found))
		return NO_HEADER;
	for (const char *at = line + strspn(line, " #"), *end;;
	     at = end + strlen(found.delimiter)) {
		const struct sacct_column *column;

		end = strstr(at, found.delimiter);
		column = find_column((struct slice){at, end ? (size_t)(end - at) : strlen(at)});
		named += *column->name != '\0';
		words += column != &no_column;
		if (column->field && !found.names[column->field])
			found.names[column->field] = column->name;
		if (found.count < SACCT_MAX_COLUMNS)
			found.columns[found.count++] = column;
		if (!end)
			break;
	}
	/* A title may well quote the sacct command, with all its column names. */
	if (named < 2 || strcasestr(line, "sacct") ||
	    (*found.delimiter == ' ' && named * 2 < words))
		return NO_HEADER;
	if (*found.delimiter == ' ')
		error_set(error, "sacct cut these values to fixed widths; run it with -P: %s",
			  SACCT_COMMAND);
	else if (missing_column(&found))
		error_set(error, "there is no column %s; run: %s", missing_column(&found),
			  SACCT_COMMAND);
	else
		*layout = found;
	return *found.delimiter == ' ' || missing_column(&found) ? BAD_HEADER : GOOD_HEADER;
}
