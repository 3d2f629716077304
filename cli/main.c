/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The `partcap` command: picks the subcommand and reads the options that all of them take. */
#include <getopt.h>
#include <stdio.h>
#include <string.h>

#include "common/cli.h"

#define COMMON_OPTIONS 4

static const struct command *const commands[] = {&command_init,
						 &command_doctor,
						 &command_explain,
						 &command_replay,
						 &command_report,
						 &command_status,
						 &command_why,
						 &command_test,
						 &command_validate,
						 &command_snapshot,
						 NULL};

static void print_usage(FILE *stream)
{
	fputs("Usage: partcap SUBCOMMAND [--policy FILE] [--cluster SNAPSHOT] [--json]\n\n",
	      stream);
	for (const struct command *const *command = commands; *command; command++)
		fprintf(stream, "  %-10s %s\n", (*command)->name, (*command)->summary);
	fputs("\n`partcap SUBCOMMAND --help` has details and examples.\n"
	      "Exit status: 0 all is well, 1 a rejection or a finding, 2 wrong usage or unreadable "
	      "input.\n",
	      stream);
}

static enum status refuse(const struct command *command, const char *word, bool lacks_value)
{
	char letter[] = {'-', (char)optopt, '\0'};

	if (lacks_value)
		return cli_fail("%s: needs a value; see `partcap %s --help`", word, command->name);
	return cli_fail("%s: unknown option%s; see `partcap %s --help`",
			optopt > MAX_OWN_OPTIONS && strncmp(word, "--", 2) != 0 ? letter : word,
			command == &command_explain ? " (sbatch's options go after --)" : "",
			command->name);
}

static enum status run(const struct command *command, int argc, char **argv)
{
	struct option known[COMMON_OPTIONS + MAX_OWN_OPTIONS + 1] = {
		{"policy", required_argument, NULL, 'p'},
		{"cluster", required_argument, NULL, 'c'},
		{"json", no_argument, NULL, 'j'},
		{"help", no_argument, NULL, 'h'},
	};
	char names[MAX_OWN_OPTIONS][32];
	struct options options = {0};

	for (int i = 0; i < MAX_OWN_OPTIONS && command->own[i]; i++) {
		int length = (int)strcspn(command->own[i], "=");

		snprintf(names[i], sizeof(names[i]), "%.*s", length, command->own[i]);
		known[COMMON_OPTIONS + i] = (struct option){
			names[i], command->own[i][length] ? required_argument : no_argument, NULL,
			i};
	}
	for (int option; (option = getopt_long(argc, argv, ":h", known, NULL)) != -1;) {
		switch (option) {
		case 'p':
			options.policy = optarg;
			break;
		case 'c':
			options.cluster = optarg;
			break;
		case 'j':
			options.json = true;
			break;
		case 'h':
			fputs(command->help, stdout);
			return STATUS_WELL;
		case ':':
		case '?':
			return refuse(command, argv[optind - 1], option == ':');
		default:
			options.own[option] = optarg ? optarg : "";
		}
	}
	options.argc = argc - optind;
	options.argv = argv + optind;
	return command->run(&options);
}

static enum status dispatch(int argc, char **argv)
{
	if (argc < 2) {
		print_usage(stderr);
		return STATUS_UNUSABLE;
	}
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
		print_usage(stdout);
		return STATUS_WELL;
	}
	if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "-V")) {
		printf("partcap %s\n", partcap_version());
		return STATUS_WELL;
	}
	for (const struct command *const *command = commands; *command; command++)
		if (!strcmp(argv[1], (*command)->name))
			return run(*command, argc - 1, argv + 1);
	return cli_fail("%s: unknown subcommand; see `partcap --help`", argv[1]);
}

int main(int argc, char **argv)
{
	enum status status = dispatch(argc, argv);

	if (fflush(stdout) || ferror(stdout))
		status = cli_fail("cannot write the output: %m");
	return (int)status;
}
