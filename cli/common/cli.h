/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the subcommands share. */
#ifndef PARTCAP_CLI_H
#define PARTCAP_CLI_H

#include <stdio.h>

#include "common/json_util.h"

enum status {
	STATUS_WELL = 0,
	STATUS_FINDING = 1,
	STATUS_UNUSABLE = 2, /* wrong usage or unreadable input */
};

/* Who gets past PrivateData. */
#define SEES_ALL "run this as root, as SlurmUser or as an operator"

#define MAX_OWN_OPTIONS 6

struct options {
	const char *policy;  /* NULL for the default */
	const char *cluster; /* NULL for the live cluster */
	bool json;
	const char *own[MAX_OWN_OPTIONS]; /* values in the order of `command.own`; "" for a flag */
	int argc;			  /* the operands */
	char **argv;
};

struct command {
	const char *name, *summary, *help;
	enum status (*run)(const struct options *options);
	const char *own[MAX_OWN_OPTIONS]; /* its own options; "html=" takes a value */
};

extern const struct command command_validate, command_snapshot, command_init, command_doctor,
	command_explain, command_replay, command_report, command_status, command_why, command_test;

/* Prints one line to standard error and returns STATUS_UNUSABLE. */
__attribute__((format(printf, 1, 2))) enum status cli_fail(const char *format, ...);
/* A login name, or the number where there is none. */
struct word cli_user_name(uint32_t uid);
/* The file of that name beside slurm.conf, in a static buffer. */
const char *cli_beside_slurm_conf(const char *name);
/* --policy, or else PARTCAP_POLICY, or else the one beside slurm.conf. */
const char *cli_policy_file(const struct options *options);
/* Whether this host has no slurm.conf of its own, as on a configless cluster. */
bool cli_is_configless(void);
/* Replaces `file`, in one step, with what `write` makes of `value`. Says why where it fails. */
bool cli_save(const char *file, void (*write)(const json_t *value, FILE *out), const json_t *value);
/* Prints and releases `value`. */
enum status cli_print_json(json_t *value, enum status status);
/* The same, but for people with `print` unless --json is given. */
enum status cli_present(const struct options *options, json_t *result,
			void (*print)(const json_t *result), enum status status);

#endif
