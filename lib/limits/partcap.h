/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * libpartcap: what a job can hold of a node, and whether a share allows it. A share is a
 * partition's, or under "gpu_nodes" that of all jobs that ask for no GPU.
 *
 * A policy and a cluster make a site; partcap_decide() turns a site and a request into
 * verdicts. Built objects never change, so any number of threads may read them at once.
 * Memory is in MB. In the structs that a caller fills, zero means "not given": clear them
 * first, `reserved` included, and they keep their meaning in later releases. No struct ever
 * changes its size or moves a member; new members take the place of `reserved`.
 */
#ifndef PARTCAP_H
#define PARTCAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PARTCAP_VERSION "0.3.0"
#define PARTCAP_POLICY_FILE "partcap.json"
#define PARTCAP_SNAPSHOT_FILE "partcap.cluster.json"

#ifndef PARTCAP_API
#define PARTCAP_API __attribute__((visibility("default")))
#endif
#define PARTCAP_CHECKED PARTCAP_API __attribute__((warn_unused_result))

PARTCAP_API const char *partcap_version(void);

/* ---- Errors ---- */

typedef struct {
	bool unreadable;  /* the file could not be read at all */
	int line, column; /* 0 where `path` names the place */
	char path[256];	  /* such as partitions.cpu.share.memory */
	char text[768];	  /* one whole line: source, place and cause */
} partcap_error;

/* ---- The policy ---- */

typedef enum {
	PARTCAP_MODE_OFF,
	PARTCAP_MODE_DRY_RUN,
	PARTCAP_MODE_WARN,
	PARTCAP_MODE_ENFORCE,
} partcap_mode;

typedef struct partcap_policy partcap_policy;

/*
 * Both return NULL and fill `error` on failure; `source` names the text there. Only the second
 * looks up the users and groups that exemptions name, which can be slow.
 */
PARTCAP_CHECKED partcap_policy *partcap_policy_parse(const char *text, size_t length,
						     const char *source, partcap_error *error);
PARTCAP_CHECKED partcap_policy *partcap_policy_load(const char *file, partcap_error *error);
PARTCAP_API void partcap_policy_destroy(partcap_policy *policy);
PARTCAP_API size_t partcap_policy_partition_count(const partcap_policy *policy);
PARTCAP_API const char *partcap_policy_partition_name(const partcap_policy *policy, size_t index);
/* Whether verdicts depend on `account`, so that a front end should look up a default one. */
PARTCAP_API bool partcap_policy_uses_accounts(const partcap_policy *policy);
/* One line that says how the partition's rules were read. */
PARTCAP_API void partcap_policy_describe(const partcap_policy *policy, size_t index, char *text,
					 size_t size);
/* The same for "gpu_nodes". False, with an empty line, for a policy without it. */
PARTCAP_API bool partcap_policy_describe_gpu_nodes(const partcap_policy *policy, char *text,
						   size_t size);

/* ---- The cluster ---- */

typedef enum {
	PARTCAP_MEMORY_UNSET,
	PARTCAP_MEMORY_PER_NODE,
	PARTCAP_MEMORY_PER_CPU,
} partcap_memory_kind;

typedef struct {
	partcap_memory_kind kind;
	uint64_t mb; /* in a request, 0 asks for all of a node's memory */
} partcap_memory;

/* What SelectTypeParameters makes Slurm hand out. */
typedef enum {
	PARTCAP_UNIT_UNSET, /* cores; in a partition, the cluster's unit */
	PARTCAP_UNIT_CPU,
	PARTCAP_UNIT_CORE,
	PARTCAP_UNIT_SOCKET,
	PARTCAP_UNIT_NODE, /* select/linear */
} partcap_unit;

/* What slurm.conf can say both for the cluster and for one partition. */
typedef struct {
	partcap_unit unit;
	bool memory_untracked;	       /* the unit is not a ..._Memory one */
	bool suspends;		       /* PreemptMode has SUSPEND */
	partcap_memory default_memory; /* DefMemPerCPU, DefMemPerNode */
	partcap_memory max_memory;     /* MaxMemPerCPU, MaxMemPerNode */
	uint64_t cpus_per_gpu;	       /* DefCpuPerGPU */
	uint64_t memory_per_gpu;       /* DefMemPerGPU */
	uint64_t reserved[4];
} partcap_defaults;

/* Of the wrapper around select/cons_tres, which keeps exact totals. */
typedef enum {
	PARTCAP_WRAPPER_UNKNOWN,
	PARTCAP_WRAPPER_ABSENT,
	PARTCAP_WRAPPER_FORWARDS, /* loaded, but it cannot read slurmctld's records */
	PARTCAP_WRAPPER_CHECKS,	  /* it holds jobs back, but cannot steer or plan them */
	PARTCAP_WRAPPER_WORKS,
} partcap_wrapper;

typedef enum {
	PARTCAP_PREEMPT_BY_NONE,
	PARTCAP_PREEMPT_BY_PARTITION,
	PARTCAP_PREEMPT_BY_QOS,
} partcap_preempt_type;

typedef enum {
	PARTCAP_PREEMPT_OFF,
	PARTCAP_PREEMPT_CANCEL,
	PARTCAP_PREEMPT_REQUEUE,
	PARTCAP_PREEMPT_SUSPEND,
} partcap_preempt_mode;

typedef struct {
	const char *name;	/* ClusterName */
	const char *state_dir;	/* StateSaveLocation */
	uint32_t release;	/* of Slurm: 2205 for 22.05 */
	bool one_task_per_core; /* CR_ONE_TASK_PER_CORE */
	bool allows_core_spec;	/* AllowSpecResourcesUsage */
	bool gang;		/* PreemptMode has GANG */
	bool masks_tokens;	/* PrEpPlugins has partcap */
	bool lists_hres;	/* the nodes' `gres` also lists their hierarchical resources */
	bool checks_accounts, checks_qos; /* AccountingStorageEnforce has associations, qos */
	partcap_defaults defaults;
	partcap_wrapper wrapper;
	partcap_preempt_type preempt_type;
	uint32_t preempt_exempt_time, kill_wait; /* in seconds */
	const char *scheduler_parameters;
	bool backfills;		/* SchedulerType is sched/backfill */
	uint64_t uses_cons_res; /* not 0 if SelectType is select/cons_res */
	uint64_t reserved[3];
} partcap_settings;

typedef struct {
	const char *name;
	uint32_t sockets;
	uint32_t cores;	  /* of one socket */
	uint32_t threads; /* CPUs that Slurm counts for one core */
	uint32_t cpus;	  /* usable: less the specialised ones */
	uint64_t memory;  /* usable: less MemSpecLimit */
	const char *gres; /* as Slurm prints it: gpu:h100:4(S:0-1) */
	const char *features;
	uint32_t restricted_cores_per_gpu;
	uint64_t reserved[3];
} partcap_node;

typedef enum {
	PARTCAP_OVERSUBSCRIBE_NO,
	PARTCAP_OVERSUBSCRIBE_YES,
	PARTCAP_OVERSUBSCRIBE_FORCE,
	PARTCAP_OVERSUBSCRIBE_EXCLUSIVE,
} partcap_oversubscribe;

typedef struct {
	const char *name;
	const char *alternate;

	bool is_default;
	bool closed; /* DRAIN or INACTIVE: new jobs go to `alternate` */
	uint32_t max_cpus_per_node;
	uint32_t min_nodes, max_nodes;
	partcap_oversubscribe oversubscribe; /* NO for YES:1 and FORCE:1 */
	partcap_defaults defaults;
	uint32_t max_cpus_per_socket, priority_tier;
	partcap_preempt_mode preempt_mode; /* of its own jobs, with the cluster's filled in */
	uint32_t grace_time;		   /* in seconds */
	bool exclusive_user, exclusive_topo;
	uint64_t reserved[5];
} partcap_partition;

typedef struct partcap_cluster partcap_cluster;

/* NULL if memory ran out. */
PARTCAP_CHECKED partcap_cluster *partcap_cluster_create(const partcap_settings *settings);
/*
 * Nodes are numbered from 0 as they are added, and come before the partitions. Both copy what they
 * are given. For a missing name, a node that is named twice or has impossible counts, a number that
 * is no node's, or when memory runs out, they return false, fill `error` and add nothing.
 */
PARTCAP_CHECKED bool partcap_cluster_add_node(partcap_cluster *cluster, const partcap_node *node,
					      partcap_error *error);
PARTCAP_CHECKED bool partcap_cluster_add_partition(partcap_cluster *cluster,
						   const partcap_partition *partition,
						   const uint32_t *nodes, size_t count,
						   partcap_error *error);
PARTCAP_API void partcap_cluster_destroy(partcap_cluster *cluster);

/* A snapshot is a cluster as JSON. The caller frees what partcap_cluster_dump() returns. */
PARTCAP_CHECKED partcap_cluster *partcap_cluster_parse(const char *text, size_t length,
						       const char *source, partcap_error *error);
PARTCAP_CHECKED partcap_cluster *partcap_cluster_load(const char *file, partcap_error *error);
PARTCAP_CHECKED char *partcap_cluster_dump(const partcap_cluster *cluster);

/* ---- The site: a policy applied to a cluster. Both must outlive it. ---- */

typedef struct partcap_site partcap_site;

/*
 * Returns NULL and fills `error` only when memory runs out. A policy that does not suit the cluster
 * still makes a site, and partcap_site_audit() says what is wrong.
 */
PARTCAP_CHECKED partcap_site *partcap_site_create(const partcap_policy *policy,
						  const partcap_cluster *cluster,
						  partcap_error *error);
PARTCAP_API void partcap_site_destroy(partcap_site *site);

typedef struct {
	const char *code;
	const char *partition; /* empty for "gpu_nodes", and for the policy as a whole */
	bool breaks;	       /* the promise fails; otherwise this is advice */
	const char *cause;
	const char *fix;
} partcap_finding;

typedef void partcap_finding_fn(const partcap_finding *finding, void *context);

/* Reports what keeps the promise from holding. Returns how many findings break it. */
PARTCAP_API size_t partcap_site_audit(const partcap_site *site, partcap_finding_fn *report,
				      void *context);

/*
 * Compares a partition as it is now with the site's, which came from a snapshot. `nodes` is its
 * host list, or NULL to skip that. Returns the setting that differs, or NULL.
 */
PARTCAP_API const char *partcap_site_compare(const partcap_site *site,
					     const partcap_partition *live, const char *nodes);

/* The partition that a job goes to if it names none, or NULL. */
PARTCAP_API const char *partcap_site_default_partition(const partcap_site *site);

/* ---- The request ---- */

typedef enum {
	PARTCAP_CLIENT_BATCH, /* anything with a script: sbatch, scrontab, slurmrestd */
	PARTCAP_CLIENT_SALLOC,
	PARTCAP_CLIENT_SRUN,
	PARTCAP_CLIENT_NO_SHELL, /* salloc --no-shell: no step inherits its options */
} partcap_client;

enum {
	PARTCAP_EXCLUSIVE = 1 << 0,
	PARTCAP_OVERSUBSCRIBE = 1 << 1,
	PARTCAP_OVERCOMMIT = 1 << 2,
	PARTCAP_CORE_SPEC = 1 << 3,
	PARTCAP_SPREAD = 1 << 4,
	PARTCAP_PLANE = 1 << 5,		/* --distribution=plane */
	PARTCAP_ARBITRARY = 1 << 6,	/* --distribution=arbitrary */
	PARTCAP_NODE_STEPS = 1 << 7,	/* --nodes lists the counts that it allows */
	PARTCAP_MAY_STOP = 1 << 8,	/* an update with other fields that Slurm may refuse */
	PARTCAP_STARTED = 1 << 9,	/* a job that is no longer pending */
	PARTCAP_BIND_GPUS = 1 << 10,	/* --gres-flags=enforce-binding */
	PARTCAP_HET_FOLLOWER = 1 << 13, /* a het job's component after the first */
	PARTCAP_TASKS_IMPLIED =
		1 << 15, /* a queued job's `tasks` are Slurm's count, not its owner's */
	PARTCAP_CONTIGUOUS = 1 << 16,
	/* --exclusive=user, =mcs and =topo: the job keeps other owners' jobs off its nodes. */
	PARTCAP_EXCLUSIVE_USER = 1 << 20,
	PARTCAP_EXCLUSIVE_MCS = 1 << 21,
	PARTCAP_EXCLUSIVE_TOPO = 1 << 22,
	PARTCAP_REBOOT = 1 << 23, /* --reboot, which is why the job has PARTCAP_EXCLUSIVE */
	/* From partcap_infer_steps(). A step uses one thread a core, with the job's CPUs a task: */
	PARTCAP_STEP_INHERITS_CPUS = 1 << 17, /* by giving no -c */
	PARTCAP_STEP_NAMES_CPUS = 1 << 18,    /* through SLURM_CPUS_PER_TASK */
	PARTCAP_HINT_EXPORTED = 1 << 19,      /* SLURM_HINT asks each step for one thread a core */
	PARTCAP_STEP_DETAILS = 0x7f << 24,    /* what else it found; not for callers to set */
	/* For a front end that cannot see everything: */
	PARTCAP_MAY_OVERCOMMIT = 1 << 11,
	PARTCAP_PARTLY_SEEN = 1 << 12,	 /* a job whose tasks, threads and sharing are unknown */
	PARTCAP_FLAGS_GUESSED = 1 << 14, /* and so they will be for any request that is suggested */
};

/* In an update, where 0 means "unchanged": a count that is set to 0. */
#define PARTCAP_CLEARED UINT32_MAX

/* What Slurm allows one job, besides the settings of its partition. 0 is no limit. */
typedef struct {
	const char *partition; /* where they apply; NULL for everywhere */
	const char *source;    /* for messages, such as "its reservation" */
	bool barred;	       /* the partition does not take the job, whatever its size */
	bool lifts_min_nodes, lifts_max_nodes; /* the QOS sets aside the partition's */
	uint32_t nodes;
	uint64_t per_job[3], per_node[3]; /* by partcap_resource */
	uint64_t billing;		  /* of the job */
	double billing_weights[3];	  /* TRESBillingWeights, for a CPU, a MB and a GPU */
	bool bills_largest;		  /* PriorityFlags has MAX_TRES */
	uint64_t reserved[4];
} partcap_limits;

typedef struct {
	const char *partition; /* as typed; NULL for the default */
	partcap_client client;
	uint32_t flags;
	uint32_t min_nodes, max_nodes, segment;
	uint32_t tasks, tasks_per_node, tasks_per_socket, tasks_per_core, tasks_per_gpu;
	uint32_t cpus_per_task, cpus_per_node; /* the second is --mincpus */
	uint32_t min_cpus, max_cpus;	       /* of the whole job */
	uint32_t sockets_per_node, threads_per_core;
	partcap_memory memory;
	/* In any of Slurm's spellings: gres:gpu:2, gres/gpu:h100:2, cpu=4,gres/gpu=1 */
	const char *tres_per_job, *tres_per_node, *tres_per_socket, *tres_per_task;
	const char *cpus_per_tres, *memory_per_tres;
	const char *nodes; /* --nodelist */
	const char *exclude, *constraint, *prefer, *licenses;
	const char *account; /* the owner's default one, where the job names none */
	const char *qos, *reservation;
	int64_t time;  /* now, in seconds since the epoch; 0 for when the policy was read */
	bool has_mode; /* `mode` replaces the mode of every rule */
	partcap_mode mode;
	uint32_t user;	/* the owner's uid */
	uint32_t group; /* the job's gid; with `has_group`, since 0 is one */
	bool has_group;
	uint32_t job_id; /* of a job that is being updated */
	const char *name;
	uint32_t plane_size; /* with PARTCAP_PLANE: the most that it may be, or 0 for any */
	uint32_t cores_per_socket;
	const char *note; /* a queued job's AdminComment */
	/* No rewrite takes a new job past these, and no suggestion exceeds them. */
	const partcap_limits *limits;
	uint64_t limit_count;
	uint64_t reserved[12];
} partcap_request;

/* Slurm never says which program sent a job, so this infers it. `submit_line` may be NULL. */
PARTCAP_API partcap_client partcap_infer_client(bool has_script, bool has_command, const char *name,
						const char *submit_line);

typedef struct {
	bool from_client; /* Slurm's own client derived the counts */
	bool from_cron;	  /* scrontab, which neither checks nor shows a distribution */
	/* SLURM_DISTRIBUTION and SLURM_DIST_PLANESIZE in a batch job's environment, or NULL */
	const char *distribution, *plane_size;
	uint64_t reserved[4];
} partcap_submit_context;

/* Adds the flags that a new job may have, for a front end that cannot see them. */
PARTCAP_API void partcap_infer_unseen(partcap_request *request,
				      const partcap_submit_context *context);
/*
 * Adds the flags for what a batch job's steps are seen to ask. `hint` is SLURM_HINT in its
 * environment. Either may be NULL.
 */
PARTCAP_API void partcap_infer_steps(partcap_request *request, const char *script,
				     const char *hint);
/* Takes a queued job's tasks from the note that partcap_report_note() left in `comment`. */
PARTCAP_API void partcap_infer_from_note(partcap_request *request, const char *comment);

/* ---- The footprint ---- */

typedef enum {
	PARTCAP_CPUS,
	PARTCAP_MEMORY,
	PARTCAP_GPUS,
	PARTCAP_RESOURCES, /* their count, which never grows; in a verdict, none of them */
} partcap_resource;

typedef struct {
	uint64_t least[PARTCAP_RESOURCES], most[PARTCAP_RESOURCES];
} partcap_footprint;

typedef struct {
	partcap_node node; /* the first node of the shape */
	uint32_t node_count;
	bool lands; /* Slurm can place the request on this shape */
	partcap_footprint footprint;
	uint64_t share[PARTCAP_RESOURCES]; /* PARTCAP_UNCAPPED where there is none */
	uint64_t reserved[8];
} partcap_placement;

#define PARTCAP_UNCAPPED UINT64_MAX

/*
 * What stock Slurm would allocate for `request` on shape number `index` of partition `name`.
 * False past the last shape, for an unknown partition, and for unreadable TRES.
 */
PARTCAP_CHECKED bool partcap_place(const partcap_site *site, const char *name, size_t index,
				   const partcap_request *request, partcap_placement *placement);

/* The same over all the shapes that it lands on. */
PARTCAP_CHECKED bool partcap_footprint_of(const partcap_site *site, const char *name,
					  const partcap_request *request,
					  partcap_footprint *footprint);

/* What "gpu_nodes" comes to on the nodes of one shape that have the same overrides. */
typedef struct {
	partcap_node node; /* the first of them */
	uint32_t node_count;
	uint64_t kept[PARTCAP_RESOURCES];  /* for all GPUs of one node, and the GPUs themselves */
	uint64_t share[PARTCAP_RESOURCES]; /* of CPU jobs; PARTCAP_UNCAPPED where nothing is kept */
	uint64_t reserved[8];
} partcap_gpu_nodes;

/*
 * Class number `index` of the nodes that have GPUs, in whatever mode. False past the last, and for
 * a policy without "gpu_nodes".
 */
PARTCAP_CHECKED bool partcap_site_gpu_nodes(const partcap_site *site, size_t index,
					    partcap_gpu_nodes *nodes);

/* ---- The verdict ---- */

typedef enum {
	PARTCAP_ACCEPT,
	PARTCAP_REWRITE,
	PARTCAP_REJECT,
} partcap_outcome;

/*
 * The fields that a rewrite can set. partcap_field_name() gives Slurm's name for each. Later
 * releases may add some: refuse a job if one of its edits has a field that you do not know.
 */
typedef enum {
	PARTCAP_FIELD_PARTITION,
	PARTCAP_FIELD_MIN_NODES,
	PARTCAP_FIELD_MAX_NODES,
	PARTCAP_FIELD_TASKS,
	PARTCAP_FIELD_TASKS_PER_NODE,
	PARTCAP_FIELD_CPUS_PER_TASK,
	PARTCAP_FIELD_CPUS_PER_NODE,
	PARTCAP_FIELD_MIN_CPUS,
	PARTCAP_FIELD_MAX_CPUS,
	PARTCAP_FIELD_THREADS_PER_CORE, /* 0: unset it */
	PARTCAP_FIELD_MEMORY_PER_NODE,
	PARTCAP_FIELD_MEMORY_PER_CPU,
	PARTCAP_FIELD_TRES_PER_NODE,
	PARTCAP_FIELD_TRES_PER_TASK,
	PARTCAP_FIELD_CPUS_PER_TRES, /* "": unset it */
	PARTCAP_FIELD_OVERSUBSCRIBE, /* 0: unset it */
	PARTCAP_FIELD_STEP_THREADS,  /* SLURM_THREADS_PER_CORE in a batch job's environment */
	PARTCAP_FIELD_MEMORY_PER_TRES,
	PARTCAP_FIELD_EXCLUDE,
	PARTCAP_FIELD_LICENSES,
	PARTCAP_FIELD_TRES_PER_JOB,
	PARTCAP_FIELD_TASKS_PER_GPU, /* 0: unset it */
	PARTCAP_FIELD_STEP_TRES,     /* SLURM_TRES_PER_TASK in a batch job's environment */
	PARTCAP_FIELD_STEP_HINT,     /* SLURM_HINT there; only with PARTCAP_HINT_EXPORTED */
	/* exc_nodes in the job's record, which Slurm reads before the update; only with `note` */
	PARTCAP_FIELD_RECORDED_EXCLUDE,
} partcap_field;

typedef struct {
	partcap_field field;
	uint64_t number;
	const char *text; /* NULL for a number; points into the verdict */
} partcap_edit;

#define PARTCAP_MAX_EDITS 32
#define PARTCAP_MESSAGE_SIZE 2048

/* A verdict points into itself, the site and the request: do not copy it or outlive them. */
typedef struct {
	partcap_outcome outcome;
	partcap_mode mode;	     /* what the front end does with it */
	const char *code;	     /* stable; docs/messages.md lists them */
	partcap_resource resource;   /* the one at fault */
	const char *partition;	     /* whose rule decided; NULL if no rule applies */
	partcap_footprint footprint; /* over all shapes; of a rewrite, after the edits */
	partcap_request request;     /* after the edits */
	size_t edit_count;
	partcap_edit edits[PARTCAP_MAX_EDITS];
	char message[PARTCAP_MESSAGE_SIZE]; /* lines for the user; the last ends in [code] */
	const char *asked; /* of a rewrite: the request as it came, in sbatch's options */
	bool quiet;	   /* the policy keeps this message from the user */
	/*
	 * The message sends the job to a partition that it did not name. Decide again with `limits`
	 * for all partitions, so that this is one that takes the job.
	 */
	uint64_t offers_partition;
	uint64_t reserved[13];
	size_t storage_used;
	char storage[16384];
} partcap_verdict;

/*
 * There is always one verdict, and more where a request meets rules in several modes. They come
 * strictest mode first, and only the first can be in mode `enforce`.
 */
typedef struct {
	size_t count;
	partcap_verdict verdicts[3];
} partcap_decision;

/* These do no I/O, take no lock, allocate nothing and keep no state. */
PARTCAP_API void partcap_decide(const partcap_site *site, const partcap_request *request,
				partcap_decision *decision);
/*
 * `job` is as Slurm recorded it; `change` holds only the fields that the update sets. An update
 * is never rewritten, but an accept can carry edits: they keep the job's tasks and tokens true.
 */
PARTCAP_API void partcap_decide_update(const partcap_site *site, const partcap_request *job,
				       const partcap_request *change, partcap_decision *decision);
/*
 * For a job that cannot be judged because of `cause`. `partitions` lists where it may run;
 * NULL means that not even this is known.
 */
PARTCAP_API void partcap_decide_blind(const partcap_policy *policy, const char *partitions,
				      const partcap_request *request, const char *cause,
				      partcap_decision *decision);
/*
 * The same for an update, which passes if no rule could object to it. `site` may be NULL; with it,
 * a closed partition stands for its alternate.
 */
PARTCAP_API void partcap_decide_update_blind(const partcap_policy *policy, const partcap_site *site,
					     const char *partitions, const partcap_request *job,
					     const partcap_request *change, const char *cause,
					     partcap_decision *decision);
/* Turns a decision that would touch the job into an exemption, for a reason of the caller's. */
PARTCAP_API void partcap_decision_waive(partcap_decision *decision, const partcap_request *request,
					const char *reason);
/* False for an update that changes neither a job's resources nor its partition. */
PARTCAP_API bool partcap_update_matters(const partcap_request *change);

/* What a job_submit hook returns for the decision: 0, or one of Slurm's error numbers. */
PARTCAP_API int partcap_decision_status(const partcap_decision *decision);

PARTCAP_API const char *partcap_mode_name(partcap_mode mode);
PARTCAP_API const char *partcap_outcome_name(partcap_outcome outcome);
PARTCAP_API const char *partcap_field_name(partcap_field field);

/* ---- Reports. Each writes a string, empty if there is nothing to say, cut to fit `size`. ---- */

#define PARTCAP_REPORT_SIZE 4096

/* What the user is told. */
PARTCAP_API void partcap_report_user(const partcap_decision *decision, char *text, size_t size);
/* One line for the log; `request` is the one that was judged. */
PARTCAP_API void partcap_report_log(const partcap_verdict *verdict, const partcap_request *request,
				    char *text, size_t size);
/* The note that a rewritten job carries in its AdminComment. It ends in asked="OPTIONS". */
PARTCAP_API void partcap_report_note(const partcap_verdict *verdict, char *text, size_t size);
/* The request's resources as sbatch options. */
PARTCAP_API void partcap_report_options(const partcap_request *request, char *text, size_t size);

/* ---- Following the policy file ---- */

typedef enum {
	PARTCAP_LOG_INFO,
	PARTCAP_LOG_ERROR,
} partcap_level;

typedef void partcap_log_fn(partcap_level level, const char *line, void *context);

/* Writes the findings of partcap_site_audit() to a log. */
PARTCAP_API void partcap_site_log(const partcap_site *site, partcap_log_fn *log, void *context);

/* A watch is for one thread at a time. */
typedef struct partcap_watch partcap_watch;

/* A copy of the last good policy is kept in `state_dir`, unless that is NULL. */
PARTCAP_CHECKED partcap_watch *partcap_watch_create(const char *file, const char *state_dir,
						    partcap_log_fn *log, void *context);
/* From now on a policy is bad if that release of Slurm, or that route, cannot keep its totals. */
PARTCAP_API void partcap_watch_restrict(partcap_watch *watch, uint32_t release, bool from_lua);
/*
 * Returns a policy, which the caller then owns, when there is a new good one; else NULL.
 * `now_ms` is a monotonic clock. Call it for every job: it limits its own I/O and logging.
 */
PARTCAP_CHECKED partcap_policy *partcap_watch_poll(partcap_watch *watch, uint64_t now_ms);
/*
 * Appends a decision to the policy's decision log, if it has one; `time` is in seconds since the
 * epoch. A failure goes to the watch's log, once a minute, and never to the job.
 */
PARTCAP_API void partcap_watch_record(partcap_watch *watch, const partcap_policy *policy,
				      const partcap_decision *decision,
				      const partcap_request *request, int64_t time);
PARTCAP_API void partcap_watch_destroy(partcap_watch *watch);

/* ---- The ledger: what running jobs hold of each node, for a check at placement ---- */

/* A ledger is for one thread at a time, and its site must outlive it. */
typedef struct partcap_ledger partcap_ledger;

PARTCAP_CHECKED partcap_ledger *partcap_ledger_create(const partcap_site *site);
PARTCAP_API void partcap_ledger_remove(partcap_ledger *ledger, uint32_t job_id, uint32_t node);
PARTCAP_API void partcap_ledger_destroy(partcap_ledger *ledger);

/* ---- The wrapper around select/cons_tres ---- */

/* Whether this process, as a rule slurmctld, has the wrapper at work. */
PARTCAP_API partcap_wrapper partcap_wrapper_find(void);

/*
 * Slurm's API does not show which file a plugin came from. So a client asks whether a job for this
 * partition will run, and the submit hook answers with an error number.
 */
#define PARTCAP_PROBE_PARTITION "partcap wrapper?"
/* What a submit hook returns at once for a job in `partition`; 0 for a real job. */
PARTCAP_API int partcap_probe_answer(const char *partition);
PARTCAP_API partcap_wrapper partcap_probe_result(int answer);

/* ---- The holder: the policy, cluster and site in force, followed as they change ---- */

/* A holder is for one thread at a time. */
typedef struct partcap_holder partcap_holder;

typedef struct {
	const char *policy_file;
	const char *state_dir; /* for the copy of the last good policy; NULL for the cluster's */
	uint32_t release;      /* of Slurm; 0 for the cluster's */
	bool from_lua;
	/* The cluster is this file; or, if that is NULL, what the two functions say. */
	const char *snapshot_file;
	bool (*cluster_changed)(void *context);
	partcap_cluster *(*cluster_read)(partcap_error *error, void *context);
	partcap_log_fn *log;
	void *context;
	uint64_t reserved[8];
} partcap_source;

/* Valid until the holder's next refresh. */
typedef struct {
	const partcap_policy *policy; /* NULL if there never was a good one */
	const partcap_site *site;     /* NULL if jobs cannot be judged */
	const char *fault;	      /* why not */
	uint64_t generation;	      /* changes with the site */
	uint64_t reserved[4];
} partcap_view;

/* Copies the source's strings, and reads nothing yet. NULL if memory ran out. */
PARTCAP_CHECKED partcap_holder *partcap_holder_create(const partcap_source *source);
/* Call it for every job: it limits its own I/O and logging. A NULL holder has no policy. */
PARTCAP_API partcap_view partcap_holder_refresh(partcap_holder *holder);
/* As partcap_site_compare(), but walks a partition's host list only when it has changed. */
PARTCAP_API const char *partcap_holder_compare(partcap_holder *holder,
					       const partcap_partition *live, const char *nodes);
/* Writes a decision to the log, and to the policy's decision log. */
PARTCAP_API void partcap_holder_record(partcap_holder *holder, const partcap_decision *decision,
				       const partcap_request *request);
PARTCAP_API void partcap_holder_destroy(partcap_holder *holder);

/* ---- Requests written as sbatch options ---- */

typedef struct partcap_sbatch partcap_sbatch;

/*
 * The requests that the sbatch of `release` (2205 for 22.05) sends, one for each het component.
 * `argv` starts at the first option; `script` is the script's text, or NULL. Both are copied.
 * Fails where sbatch would refuse the options.
 */
PARTCAP_CHECKED partcap_sbatch *partcap_sbatch_parse(int argc, const char *const *argv,
						     const char *script, uint32_t release,
						     partcap_error *error);
/* The index in `argv` of the script's name; `argc` if there is none. */
PARTCAP_API int partcap_sbatch_find_script(int argc, const char *const *argv, uint32_t release);
PARTCAP_API size_t partcap_sbatch_count(const partcap_sbatch *sbatch);
PARTCAP_API const partcap_request *partcap_sbatch_request(const partcap_sbatch *sbatch,
							  size_t index);
/* Lines on what in the script sbatch would ignore or refuse; empty if there is nothing. */
PARTCAP_API const char *partcap_sbatch_notes(const partcap_sbatch *sbatch);
PARTCAP_API void partcap_sbatch_destroy(partcap_sbatch *sbatch);

#ifdef __cplusplus
}
#endif

#endif
