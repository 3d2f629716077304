/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The values of one row of sacct, in the spellings of all its releases and options. */
#include <ctype.h>
#include <string.h>

#include "base/arith.h"
#include "common/calendar.h"
#include "base/size.h"
#include "replay/sacct/sacct.h"
#include "syntax/hostlist.h"

bool sacct_client_of(struct slice command, partcap_client *client)
{
	static const char *const names[] = {[PARTCAP_CLIENT_BATCH] = "sbatch",
					    [PARTCAP_CLIENT_SALLOC] = "salloc",
					    [PARTCAP_CLIENT_SRUN] = "srun"};
	const char *slash = memrchr(command.start, '/', command.length);
	size_t folder = slash ? (size_t)(slash + 1 - command.start) : 0;

	for (*client = 0; *client < COUNT_OF(names); ++*client)
		if (slice_is((struct slice){command.start + folder, command.length - folder},
			     names[*client]))
			return true;
	return false;
}

static bool is_none(struct slice text)
{
	return !text.length || (!isdigit((unsigned char)*text.start) &&
				(slice_is(text, "Unknown") || slice_is(text, "None") ||
				 slice_is(text, "None assigned") || slice_is(text, "INVALID")));
}

static bool read_time(struct slice text, uint64_t *seconds)
{
	*seconds = 0;
	return is_none(text) || time_parse(text, seconds);
}

/* [DAYS-][HH:]MM:SS, or seconds. */
static bool read_duration(struct slice text, uint64_t *seconds)
{
	const char *at = text.start, *end = at + text.length;
	uint64_t part, days = 0;

	for (*seconds = 0; !is_none(text) && digits_parse(&at, end, &part); at++) {
		if (at < end && *at == '-')
			days = part;
		else
			*seconds = plus(times(*seconds, 60), part);
		if (at == end || (*at != ':' && *at != '-')) {
			*seconds = plus(*seconds, times(days, DAY_SECONDS));
			return at == end && *seconds < UINT32_MAX;
		}
	}
	return is_none(text);
}

static bool read_count(struct slice text, uint64_t *count)
{
	bool rounded;

	*count = 0;
	return !text.length || amount_parse(text, 0, count, &rounded);
}

/* The job's total, or before Slurm 21.08 an amount for each node (4Gn) or CPU (4Gc). */
static bool read_memory(struct slice text, struct tres_list *list)
{
	int last = text.length ? text.start[text.length - 1] : '?';
	uint64_t *mb = &list->amount[PARTCAP_MEMORY];

	if (last == 'n' || last == 'c' || last == '?')
		text.length = minus(text.length, 1);
	if (text.length && !amount_parse(text, 2, mb, &list->rounded))
		return false;
	if (last == 'n' || last == 'c')
		*mb = times(*mb,
			    or_else(last == 'n' ? list->nodes : list->amount[PARTCAP_CPUS], 1));
	return true;
}

/* One list has each name once, which tells two lists apart where commas also end columns. */
static bool is_one_list(struct slice text)
{
	struct slice rest = text, name, value, earlier, other;
	struct tres_list list;

	while (tres_list_next(&rest, &name, &value)) {
		earlier = (struct slice){text.start, (size_t)(name.start - text.start)};
		while (tres_list_next(&earlier, &other, &value))
			if (slice_equal(name, other))
				return false;
	}
	return tres_list_parse(text, &list) && list.has[PARTCAP_CPUS] && list.nodes &&
	       text.start[text.length - 1] != ',';
}

bool sacct_fits(enum sacct_field field, struct slice text)
{
	struct tres_list list = {0};
	uint64_t number;

	switch (field) {
	case F_ID:
		return text.length && isdigit((unsigned char)*text.start) &&
		       !memchr(text.start, ' ', text.length);
	case F_SUBMIT:
	case F_ELIGIBLE:
	case F_START:
	case F_END:
		return read_time(text, &number);
	case F_ELAPSED:
		return read_duration(text, &number);
	case F_REQ_TRES:
	case F_ALLOC_TRES:
		return !text.length || is_one_list(text);
	case F_UID:
	case F_REQ_CPUS:
	case F_ALLOC_CPUS:
	case F_REQ_NODES:
	case F_ALLOC_NODES:
		return read_count(text, &number);
	case F_REQ_MEMORY:
		return read_memory(text, &list);
	case F_OTHER:
	case F_ADMIN_COMMENT:
	case F_CONSTRAINT:
	case F_REASON:
	case F_SUBMIT_LINE:
		return true;
	default:
		return is_none(text) || (!memchr(text.start, ' ', text.length) &&
					 !memchr(text.start, '=', text.length) &&
					 *text.start != ',' && text.start[text.length - 1] != ',');
	}
}

/* From the columns that Slurm had before TRES. GRES was for each node asked, and in all held. */
static enum sacct_field read_columns(const char *const *fields, enum sacct_field cpus,
				     enum sacct_field nodes, enum sacct_field gres,
				     struct tres_list *list)
{
	if (!list->amount[PARTCAP_CPUS] && !read_count(slice_of(fields[cpus]), list->amount))
		return cpus;
	if (!list->nodes && !read_count(slice_of(fields[nodes]), &list->nodes))
		return nodes;
	if (!list->amount[PARTCAP_GPUS] && *fields[gres])
		list->amount[PARTCAP_GPUS] =
			times(gres_count_gpus(fields[gres], slice_of(NULL)),
			      gres == F_REQ_GRES ? or_else(list->nodes, 1) : 1);
	return F_OTHER;
}

static enum sacct_field read_amounts(const char *const *fields, struct past_job *job)
{
	struct tres_list *asked = &job->asked, *held = &job->held;
	enum sacct_field bad;
	uint64_t listed;

	if (!tres_list_parse(slice_of(fields[F_REQ_TRES]), asked))
		return F_REQ_TRES;
	if (!tres_list_parse(slice_of(fields[F_ALLOC_TRES]), held))
		return F_ALLOC_TRES;
	if (!hostlist_size(job->nodes, &listed) || listed > HOSTLIST_LIMIT)
		return F_NODES;
	held->nodes = or_else(listed, held->nodes);
	bad = read_columns(fields, F_ALLOC_CPUS, F_ALLOC_NODES, F_ALLOC_GRES, held);
	if (!asked->nodes && !*fields[F_REQ_NODES])
		asked->nodes = held->nodes;
	if (bad || (bad = read_columns(fields, F_REQ_CPUS, F_REQ_NODES, F_REQ_GRES, asked)))
		return bad;
	asked->amount[PARTCAP_CPUS] =
		or_else(asked->amount[PARTCAP_CPUS], held->amount[PARTCAP_CPUS]);
	if (!asked->amount[PARTCAP_MEMORY] && !read_memory(slice_of(fields[F_REQ_MEMORY]), asked))
		return F_REQ_MEMORY;
	/* Of a job that never ran, NCPUS and NNodes repeat the request. */
	if (!job->start && !listed && (*fields[F_START] || *fields[F_NODES]))
		*held = (struct tres_list){.gpu_type = slice_of(NULL)};
	if (*fields[F_ALLOC_TRES] || (!job->start && !listed && !held->amount[PARTCAP_CPUS]))
		return F_OTHER;
	/* It ran, but the file says only in part what it got. */
	held->nodes = or_else(held->nodes, asked->nodes);
	held->amount[PARTCAP_CPUS] =
		or_else(held->amount[PARTCAP_CPUS], asked->amount[PARTCAP_CPUS]);
	held->amount[PARTCAP_GPUS] =
		or_else(held->amount[PARTCAP_GPUS], asked->amount[PARTCAP_GPUS]);
	if (strpbrk(fields[F_REQ_MEMORY], "cn"))
		return read_memory(slice_of(fields[F_REQ_MEMORY]), held) ? F_OTHER : F_REQ_MEMORY;
	held->amount[PARTCAP_MEMORY] = asked->amount[PARTCAP_MEMORY];
	return F_OTHER;
}

/*
 * When a running job gives up nodes or memory, job_post_resize_acctg() ends its row and opens
 * another, submitted at that time. The new row can keep the job's first Start, and so overlap.
 */
static void start_at_resize(struct past_job *job)
{
	uint64_t resized = max_of(job->submit, job->eligible);

	if (!job->start || resized <= job->start || (job->end && job->end < resized))
		return;
	job->seconds = minus(job->seconds, resized - job->start);
	job->start = resized;
}

static enum sacct_field read_times(const char *const *fields, struct past_job *job)
{
	if (!read_time(slice_of(fields[F_SUBMIT]), &job->submit))
		return F_SUBMIT;
	if (!read_time(slice_of(fields[F_ELIGIBLE]), &job->eligible))
		return F_ELIGIBLE;
	if (!read_time(slice_of(fields[F_START]), &job->start))
		return F_START;
	if (!read_time(slice_of(fields[F_END]), &job->end))
		return F_END;
	if (!read_duration(slice_of(fields[F_ELAPSED]), &job->seconds))
		return F_ELAPSED;
	/* Some releases give a job that never ran the time of its end as its start. */
	if (*fields[F_NODES] && !*job->nodes)
		job->start = job->seconds = 0;
	if (!job->start && job->seconds && !*fields[F_START])
		job->start = minus(job->end, job->seconds);
	job->unfinished = job->start && !job->end && (*fields[F_END] || !*fields[F_ELAPSED]);
	/* Local time can run backwards, for an hour in autumn. */
	if (job->start && job->end < job->start && (job->end || *fields[F_ELAPSED]))
		job->end = job->start + job->seconds;
	if (job->start && !*fields[F_ELAPSED])
		job->seconds = minus(job->end, job->start);
	start_at_resize(job);
	return F_OTHER;
}

enum sacct_field sacct_read_job(const char *const *fields, struct past_job *job)
{
	uint64_t uid = UINT32_MAX;
	enum sacct_field bad;

	job->id = fields[F_ID];
	job->admin_comment = fields[F_ADMIN_COMMENT];
	job->partition = fields[F_PARTITION];
	job->user = *fields[F_USER] ? fields[F_USER] : fields[F_UID];
	job->account = fields[F_ACCOUNT];
	job->qos = fields[F_QOS];
	job->reservation = fields[F_RESERVATION];
	job->nodes = is_none(slice_of(fields[F_NODES])) ? "" : fields[F_NODES];
	job->submit_line = fields[F_SUBMIT_LINE];
	job->reason = fields[F_REASON];
	job->constraint = fields[F_CONSTRAINT];
	job->has_eligible = *fields[F_ELIGIBLE];
	job->shows_gpu_request = *fields[F_REQ_TRES] || *fields[F_REQ_GRES];
	if (*fields[F_UID] && !count_parse(fields[F_UID], &uid))
		return F_UID;
	job->uid = (uint32_t)uid;
	job->shows_gpus = *fields[F_REQ_TRES] || *fields[F_ALLOC_TRES] || *fields[F_ALLOC_GRES] ||
			  *fields[F_REQ_GRES];
	bad = read_times(fields, job);
	return bad ? bad : read_amounts(fields, job);
}
