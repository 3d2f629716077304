/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Says what a refused job can ask for instead. */
#include "message/fault_context.h"
#include "message/message.h"
#include "repair/steps.h"

/* False for a suggestion that names at most a partition. */
static bool has_amounts(const char *options)
{
	return *options && (strchr(options, ' ') || !strstr(options, "--partition="));
}

struct given_option {
	bool given;
	const char *name;
};

/* Names those that the job has and `offered` has not. */
static void say_options(partcap_verdict *verdict, const struct given_option *options, size_t count,
			const char *offered)
{
	char names[OPTIONS_SIZE];
	struct text list = text_open(names, sizeof(names));

	for (size_t i = 0; i < count; i++)
		if (options[i].given && !strstr(offered, options[i].name))
			text_join(&list, ", ", "%s", options[i].name);
	if (list.length)
		verdict_say(verdict, "Leave out %s.", names);
}

/*
 * A suggestion has only nodes, tasks, CPUs, memory and GPUs. Whoever adds those to a script, or has
 * a tool write it, must hear which other options still stand in the way.
 */
static void say_left_out(partcap_verdict *verdict, const struct check *found, const char *offered)
{
	const struct resolved_request *resolved = &found->unraised;
	const partcap_request *request = found->request;
	const char *exclusive = exclusive_cause(resolved);
	const struct given_option options[] = {
		{exclusive && *exclusive == '-', exclusive},
		{request->flags & PARTCAP_OVERCOMMIT, "--overcommit"},
		{request->flags & PARTCAP_OVERSUBSCRIBE, "--oversubscribe"},
		{request->flags & PARTCAP_SPREAD, "--spread-job"},
		{request->flags & PARTCAP_BIND_GPUS, "--gres-flags"},
		{request->cpus_per_node > times(or_else(request->cpus_per_task, 1),
						or_else(request->tasks_per_node, 1)),
		 "--mincpus"},
		{request->threads_per_core, "--hint or --threads-per-core"},
		{request->tasks_per_core, "--ntasks-per-core"},
		{request->tasks_per_socket, "--ntasks-per-socket"},
		{request->tasks_per_gpu, "--ntasks-per-gpu"},
		{request->sockets_per_node, "--sockets-per-node"},
		{request->cores_per_socket, "--cores-per-socket"},
		{request->segment, "--segment"},
		{resolved->gpus.cpus_each, "--cpus-per-gpu"},
		{gpus_are_per(&resolved->gpus, PER_SOCKET), "--gpus-per-socket"},
	};

	say_options(verdict, options, COUNT_OF(options), offered);
}

static void say_choice_left_out(partcap_verdict *verdict, const partcap_request *request,
				const char *offered)
{
	const struct given_option options[] = {{request->nodes, "--nodelist"},
					       {request->exclude, "--exclude"},
					       {request->constraint, "--constraint"}};

	say_options(verdict, options, COUNT_OF(options), offered);
}

/* `opening` is such as "Ask for". */
static void say_requests(partcap_verdict *verdict, const char *opening,
			 const struct suggestions *offers)
{
	const char *smaller = has_amounts(offers->smaller) ? offers->smaller : NULL;

	if (offers->drops_gpus && smaller)
		verdict_say(verdict, "%s %s or less, if the job can do without a GPU.", opening,
			    smaller);
	else if (offers->drops_gpus)
		verdict_say(verdict, "Leave out the GPUs, if the job can do without them.");
	else if (smaller && *offers->more_gpus)
		verdict_say(verdict, "%s %s or less, or for more GPUs: %s.", opening, smaller,
			    offers->more_gpus);
	else if (smaller && *offers->spread)
		verdict_say(verdict, "%s %s or less, or spread the job: %s.", opening, smaller,
			    offers->spread);
	else if (smaller)
		verdict_say(verdict, "%s %s or less.", opening, smaller);
	else if (*offers->spread)
		verdict_say(verdict, "Spread the job: %s.", offers->spread);
	else if (has_amounts(offers->same) || *offers->more_gpus)
		verdict_say(verdict, "%s %s instead.", opening,
			    *offers->same ? offers->same : offers->more_gpus);
}

static const char *first_offer(const struct suggestions *offers)
{
	const char *all[] = {offers->same, offers->smaller, offers->more_gpus};

	for (size_t i = 0; i < COUNT_OF(all); i++)
		if (*all[i])
			return all[i];
	return offers->spread;
}

bool message_suggestions(partcap_verdict *verdict, const struct check *found,
			 const struct suggestions *offers)
{
	const partcap_request *request = found->request;

	if (!offers->any)
		return false;
	if (offers->tasks_to_add)
		verdict_say(verdict, "Add -n%" PRIu32 ".", offers->tasks_to_add);
	else
		say_left_out(verdict, found, first_offer(offers));
	if (offers->drops_choice)
		say_choice_left_out(verdict, request, first_offer(offers));
	/* A suggestion spells whole cores as CPUs. */
	if (request->threads_per_core &&
	    request->flags & (PARTCAP_STEP_INHERITS_CPUS | PARTCAP_STEP_NAMES_CPUS | STEPS_UNSEEN))
		verdict_say(
			verdict,
			"Also take --hint, --threads-per-core and -B off each srun of the job.");
	say_requests(verdict, "Ask for", offers);
	return true;
}

void message_other_partition(partcap_verdict *verdict, const struct check *found, const char *name,
			     const struct move *move)
{
	if (!move->as_it_is)
		say_left_out(verdict, found, move->options);
	say_choice_left_out(verdict, found->request, move->options);
	verdict_say(verdict, "Ask for %s instead: partition %s takes the job.", move->options,
		    name);
}

void message_staying(partcap_verdict *verdict, const struct check *found,
		     const struct suggestions *offers)
{
	char opening[OPTIONS_SIZE];
	struct text text = text_open(opening, sizeof(opening));

	text_add(&text, "Or stay in partition %s with", found->partition->conf->name);
	if (has_amounts(offers->same) || has_amounts(offers->smaller))
		say_requests(verdict, opening, offers);
}
