/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * slurmctld's main() loads the select plugin shortly before the job_submit plugins, and gives it
 * nothing to remember until read_slurm_conf(). In between, the select plugin can be unloaded and
 * loaded again, with the wrapper's folder first in PluginDir for that moment.
 */
#include "load_wrapper.h"

#include <dlfcn.h>
#include <limits.h>

#include "controller/state.h"
#include "runtime/wrapper.h"
#include SELECT_HEADER

#define REBUILD "rebuild partcap from this Slurm's source and install it"

/* The folder "select" beside this plugin's file. */
static char *wrapper_folder(void)
{
	char file[PATH_MAX];
	Dl_info self;

	if (!dladdr((void *)wrapper_folder, &self) || !realpath(self.dli_fname, file))
		return NULL;
	*strrchr(file, '/') = '\0';
	return xstrdup_printf("%s/select", file);
}

/* Slurm would pass over a file that it cannot use, and load its own plugin with no error. */
static bool is_usable(const char *folder, struct text *cause)
{
	char *file = xstrdup_printf("%s/" WRAPPER_FILE, folder);
	void *object = dlopen(file, RTLD_LAZY);
	const uint32_t *version = object ? dlsym(object, "plugin_version") : NULL;

	if (!object)
		text_add(cause, "it cannot be loaded (%s)", dlerror());
	else if (!version || !wrapper_is_ours(object))
		text_add(cause, "%s is not from partcap " PARTCAP_VERSION, file);
	else if (*version != SLURM_VERSION_NUMBER)
		text_add(cause, "%s was built for another version of Slurm, %u.%02u.%u", file,
			 SLURM_VERSION_MAJOR(*version), SLURM_VERSION_MINOR(*version),
			 SLURM_VERSION_MICRO(*version));
	if (object)
		dlclose(object);
	xfree(file);
	return !cause->length;
}

static void reload_select(const char *first_folder)
{
	char *configured = slurm_conf.plugindir;

	slurm_conf.plugindir = xstrdup_printf("%s:%s", first_folder, configured);
	select_g_fini();
	if (SELECT_INIT() != SLURM_SUCCESS)
		fatal("partcap: slurmctld cannot load its select plugin from %s",
		      slurm_conf.plugindir);
	xfree(slurm_conf.plugindir);
	slurm_conf.plugindir = configured;
}

static void load_from_beside(struct text *cause)
{
	char *folder = wrapper_folder();

	if (!folder) {
		text_add(cause, "job_submit_partcap.so cannot find its own folder");
	} else if (is_usable(folder, cause)) {
		reload_select(folder);
		if (partcap_wrapper_find() == PARTCAP_WRAPPER_ABSENT)
			text_add(cause, "slurmctld did not take %s/" WRAPPER_FILE, folder);
		else
			log_var(LOG_LEVEL_INFO, "partcap: the wrapper is loaded, from %s", folder);
	}
	xfree(folder);
}

static void go_without(const partcap_policy *policy, struct wrapper_absence absence)
{
	char *file = get_extra_conf_path(PARTCAP_POLICY_FILE), line[WRAPPER_STOP_SIZE];
	struct text message = text_open(line, sizeof(line));

	if (slurmctld_is_starting() && wrapper_stops_start(policy, file, absence, &message))
		fatal("partcap: %s", line);
	log_var(wrapper_is_wanted(policy, false) ? LOG_LEVEL_ERROR : LOG_LEVEL_INFO,
		"partcap: the wrapper is not loaded: %s. For gpu_nodes or exact totals, %s.",
		absence.cause, absence.fix);
	xfree(file);
}

void load_wrapper(const partcap_policy *policy)
{
	char line[WRAPPER_STOP_SIZE / 2];
	struct text cause = text_open(line, sizeof(line));
	const char *fix = REBUILD;

	if (!xstrstr(slurm_conf.select_type, "cons_tres")) {
		text_add(&cause, "SelectType is %s", slurm_conf.select_type);
		fix = "set SelectType=select/cons_tres in slurm.conf";
	} else if (partcap_wrapper_find() != PARTCAP_WRAPPER_ABSENT) {
		/* PluginDir names its folder, or this plugin is loaded for the second time. */
		log_var(LOG_LEVEL_INFO, "partcap: the wrapper is loaded");
	} else if (!wrapper_is_wanted(policy, backup_inx > 0)) {
		text_add(&cause, "the policy has no use for it");
		fix = "change the policy and restart slurmctld";
	} else if (!slurmctld_is_starting()) {
		/* Up to 23.02, `scontrol reconfigure` loads a new plugin into the same process. */
		text_add(&cause, "partcap came into JobSubmitPlugins while slurmctld ran");
		fix = "restart slurmctld";
	} else {
		load_from_beside(&cause);
	}
	if (cause.length)
		go_without(policy, (struct wrapper_absence){line, fix});
}
