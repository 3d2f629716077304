/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The `partcap` command: picks the subcommand and reads the options that all of them take. */
#include <getopt.h>
#include <stdio.h>
#include <string.h>

#include "cli.h"

static const struct command *const commands[] = {&command_validate, &command_snapshot, NULL};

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

static enum status run(const struct command *command, int argc, char **argv)
{
	static const struct option known[] = {
		{"policy", required_argument, NULL, 'p'},
		{"cluster", required_argument, NULL, 'c'},
		{"json", no_argument, NULL, 'j'},
		{"help", no_argument, NULL, 'h'},
		{0},
	};
	struct options options = {0};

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
		default:
			return cli_fail("%s: %s; see `partcap %s --help`", argv[optind - 1],
					option == ':' ? "needs a value" : "unknown option",
					command->name);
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
