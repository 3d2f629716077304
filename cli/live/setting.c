/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "live/setting.h"

#include <limits.h>
#include <unistd.h>

#include "live/live.h"
#include "live/activity.h"
#include "usage/activity.h"

partcap_cluster *cli_load_cluster(const struct options *options, enum source source)
{
	const char *saved = cli_beside_slurm_conf(PARTCAP_SNAPSHOT_FILE);
	partcap_error error;
	partcap_cluster *cluster = options->cluster ? partcap_cluster_load(options->cluster, &error)
						    : live_read_cluster(&error);

	if (!cluster && !options->cluster && source == LIVE_OR_SAVED && !access(saved, R_OK)) {
		cli_fail("slurmctld cannot be asked, so the nodes are those of %s", saved);
		cluster = partcap_cluster_load(saved, &error);
	}
	if (!cluster)
		cli_fail("%s", error.text);
	return cluster;
}

static void tell_policy_fault(const partcap_error *error, bool chosen)
{
	const char *advice = cli_is_configless()
				     ? "; give --policy FILE. A configless Slurm does not hand out "
				       "the policy: copy the controller's partcap.json to that "
				       "path, or name a copy in PARTCAP_POLICY"
				     : "; give --policy FILE (`partcap init` proposes one)";

	cli_fail("%s%s", error->text, error->unreadable && !chosen ? advice : "");
}

static bool load_policy(struct setting *setting, const char *file, bool chosen)
{
	partcap_error error;

	*setting = (struct setting){.policy = partcap_policy_load(file, &error)};
	if (!setting->policy)
		tell_policy_fault(&error, chosen);
	return setting->policy != NULL;
}

static bool apply_policy(struct setting *setting, const partcap_cluster *cluster)
{
	partcap_error error = {.text = "out of memory"};

	if (cluster) {
		setting->site = partcap_site_create(setting->policy, cluster, &error);
		if (setting->site && usage_open(&setting->usage, setting->site))
			return true;
		cli_fail("%s", error.text);
	}
	cli_close_setting(setting);
	return false;
}

bool cli_open_setting(struct setting *setting, const struct options *options, enum source source)
{
	if (!load_policy(setting, cli_policy_file(options), options->policy))
		return false;
	setting->cluster = cli_load_cluster(options, source);
	return apply_policy(setting, setting->cluster);
}

static partcap_policy *load_last_good(const partcap_cluster *cluster)
{
	char file[PATH_MAX];

	if (!cluster || !slice_of(cluster->settings.state_dir).length)
		return NULL;
	snprintf(file, sizeof(file), "%s/partcap.last-good.json", cluster->settings.state_dir);
	return partcap_policy_load(file, NULL);
}

bool cli_open_in_force(struct setting *setting, const struct options *options)
{
	partcap_error fault;
	bool opened;

	*setting =
		(struct setting){.policy = partcap_policy_load(cli_policy_file(options), &fault)};
	if (setting->policy) {
		setting->cluster = cli_load_cluster(options, LIVE_ONLY);
		return apply_policy(setting, setting->cluster);
	}
	/* That this host or user cannot read the file says nothing about slurmctld. */
	if (fault.unreadable && (cli_is_configless() || !access(cli_policy_file(options), F_OK))) {
		tell_policy_fault(&fault, options->policy);
		return false;
	}
	if (!options->policy) {
		setting->cluster = options->cluster ? partcap_cluster_load(options->cluster, NULL)
						    : live_read_cluster(&(partcap_error){0});
		setting->policy = load_last_good(setting->cluster);
	}
	if (!setting->policy)
		tell_policy_fault(&fault, options->policy);
	opened = apply_policy(setting, setting->policy ? setting->cluster : NULL);
	setting->policy_fault = fault;
	return opened;
}

bool cli_open_beside(struct setting *setting, const char *file, const struct setting *first)
{
	return load_policy(setting, file, true) && apply_policy(setting, first->cluster);
}

const char *cli_assume_wrapper(struct setting *setting)
{
	const char *fault = wrapper_fault(setting->cluster->settings.wrapper);

	setting->cluster->settings.wrapper = PARTCAP_WRAPPER_UNKNOWN;
	return policy_has_exact(setting->policy) ? fault : NULL;
}

void cli_close_setting(struct setting *setting)
{
	usage_close(&setting->usage);
	partcap_site_destroy(setting->site);
	partcap_cluster_destroy(setting->cluster);
	partcap_policy_destroy(setting->policy);
	*setting = (struct setting){0};
}

json_t *cli_load_activity(const char *file, const partcap_cluster *cluster)
{
	partcap_error error;
	json_t *activity = file ? activity_load(file, &error) : live_read_activity(cluster, &error);

	if (!activity)
		cli_fail("%s", error.text);
	return activity;
}
