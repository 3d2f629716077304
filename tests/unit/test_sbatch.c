/* SPDX-License-Identifier: GPL-2.0-or-later */
/* sbatch's options that only a SPANK plugin knows. */
#include "support.h"

static const struct {
	const char *words[5], *script;
	int script_at;
	const char *note;
} plugin_options[] = {
	{{"--container-image=a.sqsh", "-c4", "job.sh"},
	 NULL,
	 2,
	 "--container-image is not an option"},
	{{"--container-image", "a.sqsh", "-c4", "job.sh"}, NULL, 3, "with its value a.sqsh."},
	{{"--x11", "-c4", "job.sh"},
	 NULL,
	 2,
	 "--x11 is not an option of sbatch 24.11, so it is passed over."},
	{{"-c4", "--x11", "job.sh"}, NULL, 2, "passed over. Unless"},
	{{"-c4", "--wrap=true", "--mode", "fast"}, NULL, 4, "with its value fast."},
	{{"job.sh"}, "#!/bin/sh\n#SBATCH -c4\n#SBATCH --mode fast\n", 0, "with its value fast."},
	{{"job.sh"}, "#!/bin/sh\n#SBATCH --x11\n#SBATCH -c4\n", 0, "--x11"},
};

START_TEST(an_option_of_a_spank_plugin_is_passed_over_with_a_note)
{
	const char *const *words = plugin_options[_i].words;
	partcap_sbatch *sbatch;
	partcap_error error;
	int count = 0;

	while (words[count])
		count++;
	sbatch = partcap_sbatch_parse(count, words, plugin_options[_i].script, 2411, &error);
	ck_assert_msg(sbatch, "%s", error.text);
	ck_assert_uint_eq(partcap_sbatch_request(sbatch, 0)->cpus_per_task, 4);
	assert_has(partcap_sbatch_notes(sbatch), plugin_options[_i].note);
	ck_assert_int_eq(partcap_sbatch_find_script(count, words, 2411),
			 plugin_options[_i].script_at);
	partcap_sbatch_destroy(sbatch);
}
END_TEST

TEST_SUITE(sbatch)
{
	tcase_add_loop_test(tests, an_option_of_a_spank_plugin_is_passed_over_with_a_note, 0,
			    COUNT_OF(plugin_options));
}
