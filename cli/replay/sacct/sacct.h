/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads sacct's parsable output as people save it, a line at a time. */
#ifndef PARTCAP_SACCT_H
#define PARTCAP_SACCT_H

#include "common/json_util.h"
#include "site/site.h"
#include "common/tres_list.h"

#define SACCT_FORMAT                                                                               \
	"JobID,User,UID,Account,QOS,Reservation,Partition,Submit,Eligible,Start,End,Elapsed,"      \
	"Reason,NodeList,ReqTRES,AllocTRES,Constraints,AdminComment,SubmitLine"
#define SACCT_COMMAND "sacct -aXDP -S START -o " SACCT_FORMAT

/* Its strings last until the next line is read. None is NULL. */
struct past_job {
	const char *id, *partition, *user, *account, *qos, *reservation, *nodes, *submit_line,
		*admin_comment, *reason, *constraint;
	uint32_t uid; /* UINT32_MAX if it is not known */
	struct tres_list asked, held;
	uint64_t submit, eligible, start, end; /* 0 if there is none */
	uint64_t seconds;		       /* that it ran */
	bool unfinished;
	bool has_eligible;	/* so an `eligible` of 0 means never */
	bool shows_gpu_request; /* `asked` has the GPUs that it asked for */
	bool shows_gpus;	/* the row has a value in which its GPUs, if any, would stand */
};

enum sacct_field {
	F_OTHER,
	F_ACCOUNT,
	F_ADMIN_COMMENT,
	F_ALLOC_CPUS,
	F_ALLOC_GRES,
	F_ALLOC_NODES,
	F_ALLOC_TRES,
	F_CLUSTER,
	F_CONSTRAINT,
	F_ELAPSED,
	F_ELIGIBLE,
	F_END,
	F_ID,
	F_NODES,
	F_PARTITION,
	F_QOS,
	F_REASON,
	F_REQ_CPUS,
	F_REQ_GRES,
	F_REQ_MEMORY,
	F_REQ_NODES,
	F_REQ_TRES,
	F_RESERVATION,
	F_START,
	F_SUBMIT,
	F_SUBMIT_LINE,
	F_UID,
	F_USER,
	SACCT_FIELDS,
};

#define SACCT_MAX_COLUMNS 256

struct sacct_layout {
	char delimiter[8];
	bool quotes; /* a spreadsheet may have quoted the values */
	size_t count;
	const struct sacct_column *columns[SACCT_MAX_COLUMNS];
	const char *names[SACCT_FIELDS]; /* of the column that has the field; NULL if none */
};

enum header {
	NO_HEADER,
	GOOD_HEADER,
	BAD_HEADER,
};

enum split {
	SPLIT,
	TOO_FEW,
	TOO_MANY,
	AMBIGUOUS,
};

/* Whether a line that is no whole row is the start of one, or the rest of somebody's text. */
enum opening {
	OPENS_NONE,
	MAY_OPEN_ROW,
	OPENS_ROW,
};

enum header sacct_read_header(const char *line, struct sacct_layout *layout, partcap_error *error);
/* On success it cuts `line` into `fields`, of which those that have no column are "". */
enum split sacct_split(const struct sacct_layout *layout, const partcap_site *site, char *line,
		       const char **fields);
enum opening sacct_opening(const struct sacct_layout *layout, const char *line);
bool sacct_has_text_at(const struct sacct_layout *layout, size_t column);
/* False unless `command` is sbatch, salloc or srun, with or without a folder. */
bool sacct_client_of(struct slice command, partcap_client *client);
/* Whether `text` could stand in that field. */
bool sacct_fits(enum sacct_field field, struct slice text);
/* Returns F_OTHER, or the field that cannot be read. */
enum sacct_field sacct_read_job(const char *const *fields, struct past_job *job);

typedef void past_job_fn(const struct past_job *job, void *context);

/* What became of each line. */
enum line_kind {
	LINE_JOB,
	LINE_STEP,
	LINE_REPEAT,
	LINE_OTHER_CLUSTER,
	LINE_CONTINUED,
	LINE_TITLE,
	LINE_UNREADABLE,
	LINE_KINDS,
};

struct sacct_reader {
	const partcap_site *site;
	past_job_fn *take;
	void *context;
	/* The rest starts as zero. */
	const char *source;
	uint64_t number, counts[LINE_KINDS];
	struct sacct_layout layout;
	const char *other_format; /* "json" or "yaml", if the file opens like that */
	bool lacks[SACCT_FIELDS]; /* in some file */
	json_t *faults;		  /* the first few */
	json_t *not_ended;	  /* rows, each a list of its fields */
	char *partial;		  /* a row that goes on in the next line */
	uint64_t partial_number;
	enum split partial_split;
	uint64_t *seen; /* hashes of the jobs so far; open addressing */
	size_t seen_mask;
};

/* These fail where the whole file is of no use; a bad row is only counted. */
void sacct_begin(struct sacct_reader *reader, const char *source);
bool sacct_feed(struct sacct_reader *reader, char *line, partcap_error *error);
bool sacct_end(struct sacct_reader *reader, partcap_error *error);
/* After the last file, takes the jobs whose end none of them had. */
void sacct_finish(struct sacct_reader *reader);
json_t *sacct_counts_json(const struct sacct_reader *reader);
void sacct_clear(struct sacct_reader *reader);

#endif
