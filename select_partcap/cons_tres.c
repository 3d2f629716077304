/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cons_tres.h"

#include <dlfcn.h>

struct cons_tres cons_tres;
static void *library;

typedef void operation_fn(void);

/* Slurm looks these up after init(), and then gets stock's own, whatever their signatures are. */
/* NOLINTBEGIN(bugprone-macro-parentheses): it defines functions. */
#define FORWARD(operation)                                                                         \
	__attribute__((used)) static operation_fn *find_##operation(void)                          \
	{                                                                                          \
		return library ? dlsym(library, "select_p_" #operation) : NULL;                    \
	}                                                                                          \
	EXPORTED void select_p_##operation(void) __attribute__((ifunc("find_" #operation)))
/* NOLINTEND(bugprone-macro-parentheses) */

FORWARD(job_ready);
FORWARD(job_suspend);
FORWARD(job_resume);
#if !SLURM_SINCE(25, 5)
FORWARD(state_save);
FORWARD(state_restore);
FORWARD(job_init);
FORWARD(step_pick_nodes);
FORWARD(step_start);
FORWARD(step_finish);
FORWARD(select_nodeinfo_pack);
FORWARD(select_nodeinfo_unpack);
FORWARD(select_nodeinfo_alloc);
FORWARD(select_nodeinfo_free);
FORWARD(select_nodeinfo_get);
FORWARD(select_jobinfo_alloc);
FORWARD(select_jobinfo_free);
FORWARD(select_jobinfo_set);
FORWARD(select_jobinfo_get);
FORWARD(select_jobinfo_copy);
FORWARD(select_jobinfo_pack);
FORWARD(select_jobinfo_unpack);
FORWARD(get_info_from_plugin);
#endif
#if !SLURM_SINCE(23, 11)
FORWARD(resv_test);
#endif
#if !SLURM_SINCE(23, 2)
FORWARD(job_signal);
FORWARD(select_jobinfo_sprint);
FORWARD(select_jobinfo_xstrdup);
FORWARD(update_node_config);
#endif

static void *open_if_stock(const char *folder)
{
	char *file = xstrdup_printf("%s/select_cons_tres.so", folder);
	void *found = dlopen(file, RTLD_LAZY);
	const uint32_t *version = found ? dlsym(found, "plugin_version") : NULL;

	xfree(file);
	if (version && *version == SLURM_VERSION_NUMBER && !dlsym(found, "partcap_wrapper_state"))
		return found;
	if (found)
		dlclose(found);
	return NULL;
}

static bool find_operations(void)
{
	cons_tres = (struct cons_tres){
		.job_test = dlsym(library, "select_p_job_test"),
		.job_begin = dlsym(library, "select_p_job_begin"),
		.nodeinfo_set = dlsym(library, "select_p_select_nodeinfo_set"),
		.nodeinfo_set_all = dlsym(library, "select_p_select_nodeinfo_set_all"),
		.job_fini = dlsym(library, "select_p_job_fini"),
		.job_resized = dlsym(library, "select_p_job_resized"),
		.job_expand = dlsym(library, "select_p_job_expand"),
		.job_mem_reduce = dlsym(library, "select_p_job_mem_reduce"),
		.node_init = dlsym(library, "select_p_node_init"),
		.reconfigure = dlsym(library, "select_p_reconfigure"),
	};
	return cons_tres.job_test && cons_tres.job_begin && cons_tres.nodeinfo_set &&
	       cons_tres.nodeinfo_set_all && cons_tres.job_fini && cons_tres.job_resized &&
	       cons_tres.job_expand && cons_tres.node_init && cons_tres.reconfigure &&
	       (cons_tres.job_mem_reduce || !SLURM_SINCE(26, 5));
}

bool cons_tres_open(void)
{
	char *folders = xstrdup(slurm_conf.plugindir), *rest = NULL;
	int (*start)(void);

	for (char *folder = strtok_r(folders, ":", &rest); folder && !library;
	     folder = strtok_r(NULL, ":", &rest))
		library = open_if_stock(folder);
	xfree(folders);
	start = library ? dlsym(library, "init") : NULL;
	if (start && find_operations() && start() == SLURM_SUCCESS)
		return true;
	if (library)
		dlclose(library);
	library = NULL;
	return false;
}

void cons_tres_close(void)
{
	FINI_TYPE (*stop)(void) = library ? dlsym(library, "fini") : NULL;

	if (stop)
		stop();
	if (library)
		dlclose(library);
	library = NULL;
}
