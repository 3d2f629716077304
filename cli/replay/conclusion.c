/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "replay/conclusion.h"

#include "common/calendar.h"
#include "common/print.h"
#include "replay/summary.h"

static json_t *obstacle_json(const struct loss *loss, enum obstacle obstacle)
{
	return json_pack("{s:o, s:o, s:o, s:o, s:b}", "gpu_hours",
			 json_of_hours(loss->idle.by[obstacle]), "gpu_hours_for_sure",
			 json_of_hours(loss->idle.surely_by[obstacle]), "gpu_seconds",
			 json_of_count((uint64_t)(loss->idle.by[obstacle] + .5)), "percent",
			 json_of_percent(loss->idle.by[obstacle], loss->all), "is_small",
			 loss_is_small(loss, obstacle));
}

static json_t *days_json(const struct loss *loss)
{
	json_t *days = json_array();

	for (size_t i = 0; i < loss->day_count; i++)
		json_array_append_new(
			days,
			json_pack("{s:o, s:o, s:o}", "day", day_json(loss->from / DAY_SECONDS + i),
				  "to_cpu_jobs", json_of_hours(loss->by_day[i][OBSTACLE_CPU_JOBS]),
				  "to_gpu_jobs",
				  json_of_hours(loss->by_day[i][OBSTACLE_GPU_JOBS])));
	return days;
}

json_t *loss_json(const struct past *past)
{
	struct loss loss;
	json_t *result = NULL;

	if (!past_knows_waits(past) || !past->gpu_jobs || !past->history.node_count)
		return json_null();
	if (loss_measure(&past->history, &loss))
		result = json_pack(
			"{s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "from",
			json_of_count(loss.from), "until", json_of_count(loss.until),
			"step_seconds", json_of_count(loss.step), "gpu_hours",
			json_of_hours(loss.all), "gpu_hours_used", json_of_hours(loss.used),
			"to_cpu_jobs", obstacle_json(&loss, OBSTACLE_CPU_JOBS), "to_gpu_jobs",
			obstacle_json(&loss, OBSTACLE_GPU_JOBS), "by_day", days_json(&loss));
	loss_clear(&loss);
	return result;
}

static const char *why_unknown(const struct past *past)
{
	if (!past->history.job_count)
		return "There is no job to judge. Give a longer period with --since, and run it as "
		       "a "
		       "user who may see all jobs.";
	if (!past_knows_waits(past))
		return "This export cannot show whether GPUs were lost. It needs the columns "
		       "NodeList, Start, End, and Eligible or Submit.";
	if (!past->gpu_jobs)
		return "No job shows a GPU, so partcap cannot tell whether GPUs were lost. If jobs "
		       "had GPUs, add gres/gpu to AccountingStorageTRES and look again in some "
		       "weeks.";
	return "No job ran on a node of this cluster, so partcap cannot tell whether GPUs were "
	       "lost. Check that the jobs and the nodes are of the same cluster.";
}

static double sum_of(const json_t *loss, const char *key)
{
	return member_number(json_object_get(loss, "to_cpu_jobs"), key) +
	       member_number(json_object_get(loss, "to_gpu_jobs"), key);
}

static void add_advice(struct text *text, const json_t *loss)
{
	bool cpu_jobs = !member_is_true(json_object_get(loss, "to_cpu_jobs"), "is_small");
	bool gpu_jobs = !member_is_true(json_object_get(loss, "to_gpu_jobs"), "is_small");

	if (cpu_jobs && gpu_jobs)
		text_add(text, "partcap is worth a try, with gpu_nodes and per_gpu");
	else if (cpu_jobs || gpu_jobs)
		text_add(text, "partcap is worth a try, with %s",
			 cpu_jobs ? "gpu_nodes" : "per_gpu");
	else
		text_add(text, "partcap would gain you little");
	if ((cpu_jobs || gpu_jobs) &&
	    sum_of(loss, "gpu_hours_for_sure") < sum_of(loss, "gpu_hours") / 2)
		text_add(text, ", though most of these jobs may have waited for something else");
}

json_t *conclusion_json(const struct past *past, const json_t *result)
{
	const json_t *loss = json_object_get(result, "loss");
	const json_t *cpu = json_object_get(loss, "to_cpu_jobs");
	const json_t *gpu = json_object_get(loss, "to_gpu_jobs");
	const json_t *cost = json_object_get(result, "cpu_jobs");
	char sentences[800];
	struct text text = text_open(sentences, sizeof(sentences));

	if (!cpu)
		return json_string(why_unknown(past));
	if (past->sees_only_own_jobs)
		return json_string("PrivateData hides other users' jobs from you, so the figures "
				   "below say nothing of the site. Run this as root or SlurmUser.");
	text_add(
		&text,
		"While GPU jobs waited, jobs without a GPU kept GPUs idle for %s GPU-hours (%.1f%% "
		"of all), and other GPU jobs for %s (%.1f%%). ",
		word_hours(cpu, "gpu_hours").text, member_number(cpu, "percent"),
		word_hours(gpu, "gpu_hours").text, member_number(gpu, "percent"));
	add_advice(&text, loss);
	if (json_is_object(cost))
		text_add(&text,
			 "; this policy would have delayed, moved or refused %.1f%% of the CPU "
			 "jobs' work",
			 member_number(cost, "percent_affected"));
	else if (!member_is_true(cpu, "is_small") || !member_is_true(gpu, "is_small"))
		text_add(&text, "; `partcap init` proposes a policy");
	text_add(&text, ".");
	return json_string(sentences);
}
