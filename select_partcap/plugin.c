/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The wrapper around select/cons_tres: the entry points that slurmctld calls, in this order.
 *
 *   init                  loads Slurm's own cons_tres, which does all the placing (cons_tres.c).
 *   node_init             at the start, and with reconfigure whenever nodes change. The ledger
 *                         expires, and the next job_test counts it anew (tracking.c).
 *   job_test              one question about one job, in its side's turn (turns.c) and
 *                         within its shares (share.c):
 *     RUN_NOW             select_nodes() wants an allocation: at submission, in the main scheduler,
 *                         or when backfill starts the job. The ledger must admit it (admit.c).
 *     TEST_ONLY           select_nodes() asks whether a job that does not start now ever could.
 *     WILL_RUN            backfill, or sbatch --test-only, asks when and where it could start.
 *   job_begin             select_nodes() is about to start the job. The last check is here.
 *   select_nodeinfo_set   the job has started, and enters the ledger.
 *   job_resized, job_expand, job_mem_reduce
 *                         it has changed, and the ledger expires.
 *   job_fini              it has ended, and leaves the ledger.
 *   select_nodeinfo_set_all
 *                         at any time, before Slurm shows nodes to a client.
 *
 * Locks. The callers of job_test hold the write locks on jobs and nodes, and the read lock on
 * partitions. So no other thread sees a mask. sched/builtin holds only the read lock on nodes, so
 * its WILL_RUN gets no mask. The wrapper's own state is under state_lock(), which it takes last.
 *
 * These fields of Slurm's records are written for one call of cons_tres, and call_with_masks()
 * restores them before it returns:
 *
 *   a node           node_spec_bitmap, mem_spec_limit
 *   a node's GRES    gres_cnt_avail, topo_gres_cnt_avail, topo_gres_bitmap
 *   a running job    job_resrcs->memory_allocated
 *   the job          details->ntasks_per_node, details->pn_min_cpus, details->pn_min_memory
 *
 * And these of the job that is asked about:
 *
 *   details->pn_min_memory   cons_tres writes it; the wrapper restores it before each further try.
 *   job_resrcs               start_discard() frees an allocation that the job will not start on.
 *                            For --mem=0, call_with_masks() sets its memory to the share's.
 *   start_time, total_cpus   are the answer to WILL_RUN, which confirm_now() corrects.
 *   system_comment           says why it waits, until job_begin takes that out (report.c).
 *
 * And these, for planning:
 *
 *   preempt_in_progress      sets a waiting job aside; build_job_queue() clears it.
 *   start_time, sched_nodes  of a job that is set aside, for clients; backfill clears them in each
 *                            cycle. The wrapper clears its own NODE_STATE_PLANNED (estimates.c).
 *   state_reason             pass.c puts the true one back before Slurm releases its locks.
 *   last_job_update          moves on, so that backfill runs again.
 */
#include <stdatomic.h>

#include "controller/state.h"
#include "apply_mask.h"
#include "estimates.h"
#include "pass.h"
#include "release.h"
#include "report.h"
#include "reserved.h"
#include "runtime/wrapper.h"
#include "share.h"
#include "steering.h"
#include "turns.h"

/* Under cons_tres's own name and number, so that no other program of Slurm needs this file. */
PLUGIN("select/cons_tres");
EXPORTED const uint32_t plugin_id = SELECT_PLUGIN_CONS_TRES;

EXPORTED partcap_wrapper partcap_wrapper_state(void);
EXPORTED job_test_fn select_p_job_test;
EXPORTED int select_p_job_begin(job_record_t *job);
EXPORTED int select_p_select_nodeinfo_set(job_record_t *job);
EXPORTED int select_p_select_nodeinfo_set_all(void);
EXPORTED int select_p_job_fini(job_record_t *job);
EXPORTED int select_p_job_resized(job_record_t *job, node_record_t *node);
EXPORTED int select_p_job_expand(job_record_t *from, job_record_t *to);
EXPORTED void select_p_job_mem_reduce(job_record_t *job);
EXPORTED int select_p_node_init(void);
EXPORTED int select_p_reconfigure(void);

static atomic_bool is_open, cluster_may_differ;
/* From select_p_job_begin() until the job is in the ledger. */
static const job_record_t *starting;

int init(void)
{
	is_open = cons_tres_open();
	state_set_log_prefix("partcap: wrapper: ");
	if (is_open)
		return SLURM_SUCCESS;
	log_line(PARTCAP_LOG_ERROR,
		 "no later folder of PluginDir has the stock select_cons_tres.so of this Slurm "
		 "version",
		 NULL);
	return SLURM_ERROR;
}

FINI_TYPE fini(void)
{
	is_open = false;
	state_lock();
	turns_close();
	estimates_close();
	tracking_close();
	masks_close();
	steering_close();
	state_release();
	state_close();
	cons_tres_close();
	return FINI_RESULT;
}

partcap_wrapper partcap_wrapper_state(void)
{
	/* Up to 24.11 select_g_init() starts every select plugin in PluginDir, used or not. */
	if (!is_open || !xstrstr(slurm_conf.select_type, "cons_tres"))
		return PARTCAP_WRAPPER_ABSENT;
	if (tracking_has_failed())
		return PARTCAP_WRAPPER_FORWARDS;
	return scheduler_is_builtin() ? PARTCAP_WRAPPER_CHECKS : PARTCAP_WRAPPER_WORKS;
}

/* False for a partition that the site does not have yet. */
static bool call_open(struct call *call)
{
	const partcap_request owner = translate_owner(call->job);

	call->partition = tracking_partition(call->job);
	call->memory = call->job->details->pn_min_memory;
	if (!call->partition)
		return false;
	call->standing = tracking_standing(call->job, call->job->part_ptr);
	call->is_exclusive = job_is_exclusive(call->job);
	call->takes_all_memory = job_takes_all_memory(call->job);
	call->is_exempt = exemption_find(tracking.view.policy, call->partition->settings, &owner,
					 call->partition->conf->name) != NULL;
	call->limited_by_partition =
		!call->is_exempt && partition_share_is_enforced(call->partition);
	call->limited_as_cpu_job =
		!call->is_exempt && call->standing.cpu_job &&
		side_get(tracking.view.site, SIDE_CPU_JOBS).mode == PARTCAP_MODE_ENFORCE;
	return true;
}

static bool stops_jobs_on_error(const struct partition_policy *rules)
{
	return rules && rules_are_exact(rules) &&
	       rules->rule_modes[RULE_SHARE] == PARTCAP_MODE_ENFORCE && !rules->accepts_on_error;
}

/* There is no site to ask, so this goes by the policy alone. */
static bool must_be_counted(const partcap_policy *policy, const job_record_t *job)
{
	const struct partition_policy *rules = policy_find(policy, slice_of(job->part_ptr->name));
	bool borrows = (rules && rules->borrows) ||
		       (job->qos_ptr && policy_qos_borrows(policy, job->qos_ptr->name));

	return stops_jobs_on_error(rules) || (stops_jobs_on_error(policy_gpu_nodes_rules(policy)) &&
					      !borrows && !job_asked_for_gpus(job));
}

/* A job that cannot be judged waits, as a new one would be refused. */
static int test_without_ledger(const struct call *call, uint16_t mode)
{
	if (mode != SELECT_MODE_RUN_NOW || tracking_has_failed() || !tracking.view.policy ||
	    !must_be_counted(tracking.view.policy, call->job))
		return call_cons_tres(call, call->nodes, mode, call->candidates);
	report_comment(call->job,
		       "waits, since the wrapper cannot count the share; see slurmctld's log");
	return SLURM_ERROR;
}

/*
 * No argument says that job_allocate() is the caller. It asks right after it has made the job, so
 * the job is the latest that the wrapper has seen, and the policy is the one of its first call.
 */
static bool is_being_submitted(const job_record_t *job)
{
	static struct {
		time_t submitted;
		uint32_t job_id;
		uint64_t generation;
	} latest;
	time_t submitted = job->details->submit_time;

	if (job->restart_cnt || submitted < time(NULL) - 1)
		return false;
	if (submitted > latest.submitted ||
	    (submitted == latest.submitted && job->job_id > latest.job_id))
		latest = (__typeof__(latest)){submitted, job->job_id, tracking.view.generation};
	return job->job_id == latest.job_id && latest.generation == tracking.view.generation;
}

static int test(struct call *call, uint16_t mode)
{
	job_record_t *job = call->job;
	bitstr_t *reserved;
	int status;

	/* _pick_best_nodes() asks this only to choose among answers that the one of pass.c
	 * overrides. */
	if (mode == SELECT_MODE_TEST_ONLY && pass_steps_aside(job))
		return SLURM_SUCCESS;
	if (atomic_exchange(&cluster_may_differ, false))
		state_recheck_cluster();
	if (turns_cycle_begins(job))
		tracking_hasten();
	if (!tracking_refresh(state_refresh()) || !call_open(call))
		return test_without_ledger(call, mode);
	call->is_new = is_being_submitted(job);
	reserved = mode == SELECT_MODE_TEST_ONLY ? NULL : reserved_add(call);
	status = turns_test(call, mode);
	if (call->is_too_large ||
	    (status && (call->comment || (mode == SELECT_MODE_RUN_NOW && !call->is_untested))))
		report_waiting(call, NULL);
	else if (job->bit_flags & BACKFILL_TEST && !status && !call->is_untested &&
		 job->start_time > time(NULL))
		report_waiting(call, call->nodes);
	reserved_remove(reserved);
	return status;
}

int select_p_job_test(job_record_t *job, bitstr_t *nodes, uint32_t min_nodes, uint32_t max_nodes,
		      uint32_t wanted_nodes, uint16_t mode, job_list_t candidates,
		      job_list_t *victims, excluded_t *excluded WINDOW_PARAMETER)
{
	struct call call = {.job = job,
			    .nodes = nodes,
			    .min_nodes = min_nodes,
			    .max_nodes = max_nodes,
			    .wanted_nodes = wanted_nodes,
			    .candidates = candidates,
			    .victims = victims,
			    .excluded = excluded,
			    .window = WINDOW_GIVEN};
	int status;

	/* From 23.11 Slurm finds the nodes for a reservation as for a job with the id 0. */
	if (!tracking_can_read(job) || !job->job_id || !job->details || !job->part_ptr)
		return call_cons_tres(&call, nodes, mode, candidates);
	state_lock();
	status = test(&call, mode);
	state_release();
	return status;
}

/* Every start passes here, whichever way its nodes were chosen. */
int select_p_job_begin(job_record_t *job)
{
	struct call call = {.job = job};
	const char *comment = NULL;
	bool holds = true;

	if (!tracking_can_read(job) || !job->details)
		return cons_tres.job_begin(job);
	state_lock();
	if (tracking.ledger && call_open(&call))
		holds = fits_share(&call);
	if (holds)
		comment = release_begin(job);
	starting = holds ? job : NULL;
	state_release();
	if (!holds) {
		log_var(LOG_LEVEL_ERROR,
			"partcap: wrapper: JobId=%u was about to exceed its share, and was "
			"stopped; please report this, as CONTRIBUTING.md says",
			job->job_id);
		free_job_resources(&job->job_resrcs);
		return SLURM_ERROR;
	}
	report_comment(job, comment);
	return cons_tres.job_begin(job);
}

int select_p_select_nodeinfo_set(job_record_t *job)
{
	int status = cons_tres.nodeinfo_set(job);

	if (!tracking_can_read(job))
		return status;
	state_lock();
	if (job == starting && tracking.ledger)
		report_excess(job);
	starting = NULL;
	share_forget_loan();
	tracking_add(job);
	state_release();
	return status;
}

/* Slurm calls this before it shows nodes to a client. */
int select_p_select_nodeinfo_set_all(void)
{
	state_lock();
	estimates_expire_marks();
	state_release();
	return cons_tres.nodeinfo_set_all();
}

int select_p_job_fini(job_record_t *job)
{
	if (tracking_can_read(job)) {
		state_lock();
		tracking_remove(job);
		tracking.jobs_ended++;
		state_release();
	}
	return cons_tres.job_fini(job);
}

int select_p_job_resized(job_record_t *job, node_record_t *node)
{
	tracking_expire();
	return cons_tres.job_resized(job, node);
}

int select_p_job_expand(job_record_t *from, job_record_t *to)
{
	tracking_expire();
	return cons_tres.job_expand(from, to);
}

void select_p_job_mem_reduce(job_record_t *job)
{
	tracking_expire();
	cons_tres.job_mem_reduce(job);
}

/* A wrapper that cannot read slurmctld's records is as good as none. */
static void stop_if_blind(void)
{
	const struct wrapper_absence absence = {
		"slurmctld lays out its records differently from the source that the wrapper was "
		"built with",
		"rebuild partcap from the source of this very Slurm"};
	char line[WRAPPER_STOP_SIZE], *file;
	struct text message = text_open(line, sizeof(line));

	if (tracking_can_read_all())
		return;
	file = get_extra_conf_path(PARTCAP_POLICY_FILE);
	if (wrapper_stops_start(state_open().policy, file, absence, &message))
		fatal("partcap: %s", line);
	xfree(file);
}

int select_p_node_init(void)
{
	static bool has_started;

	/* read_slurm_conf() first calls this when it has loaded the saved jobs, and started none.
	 */
	if (!has_started && job_list)
		stop_if_blind();
	has_started = true;
	cluster_may_differ = true;
	tracking_expire();
	turns_expire();
	return cons_tres.node_init();
}

int select_p_reconfigure(void)
{
	cluster_may_differ = true;
	tracking_expire();
	turns_expire();
	return cons_tres.reconfigure();
}
