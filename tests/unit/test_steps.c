/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A rewrite leaves each step of a job its memory and its cores, or the job is refused. */
#include "support.h"

#define PER_CPU "min_mem_per_cpu=4096"
#define HINTED "-n2 -c2 --hint=nomultithread"
#define REFUSED "steps-would-break"

/* The share has 4G a CPU. `expected` is in the AdminComment of a rewrite, or else in the message.
 */
static const struct {
	uint32_t release;
	const char *options, *script, *code, *expected;
} scripts[] = {
	/* These steps take the job's new CPUs, and with them its memory. */
	{2411, "-n4 --mem-per-cpu=8G", "srun ./a.out", "cpus-raised", PER_CPU},
	{2411, "-n4 --mem-per-cpu=8G", "./prepare && mpirun ./a.out 2>&1", "cpus-raised", PER_CPU},
	{2411, "-n4 --mem-per-cpu=8G", "module load x\nOMP_NUM_THREADS=1 gmx mdrun", "cpus-raised",
	 PER_CPU},
	{2411, "-n4 -c2 --mem-per-cpu=8G", "srun --exact -n1 a & srun --exact -n1 b & wait",
	 "cpus-raised", PER_CPU},
	{2205, "-n4 -c2 --mem-per-cpu=8G", "srun -c $SLURM_CPUS_PER_TASK a", "cpus-raised",
	 PER_CPU},
	{2411, "-n4 --mem-per-cpu=8G", "srun --exact -n1 --mem-per-cpu=8G a & wait", "cpus-raised",
	 PER_CPU},
	/* These keep their CPUs, or cannot be seen, so the memory is no longer by the CPU. */
	{2411, "-n4 --mem-per-cpu=8G", "srun --exact -n1 a >out 2>&1 && echo done", "cpus-raised",
	 "min_mem_per_node=32768"},
	{2411, "-n1 -c2 --mem-per-cpu=8G", "srun -c2 a", "cpus-raised", "min_mem_per_node=16384"},
	{2205, "-n4 -c2 --mem-per-cpu=8G", "srun --exclusive -n1 a", "cpus-raised",
	 "min_mem_per_node=65536"},
	{2411, "-n4 --mem-per-cpu=8G", "cd work\nexec ./inner", "cpus-raised",
	 "min_mem_per_node=32768"},
	{2411, "-n4 --mem-per-cpu=8G", "time bash inner", "cpus-raised", "min_mem_per_node=32768"},
	/* Side by side, each would take all of that. */
	{2411, "-n4 --mem-per-cpu=8G", "for i in 1 2; do srun --exact -n1 a & done; wait", REFUSED,
	 "Add --mem-per-cpu=8G to each srun"},
	{2411, "-n4 --mem-per-cpu=8G", "parallel -j4 srun --exclusive -n1 a ::: 1 2", REFUSED,
	 "side by side"},
	{2411, "-n4 -c2 --mem-per-cpu=8G", "srun --mem-per-cpu=8G a", REFUSED,
	 "Take --mem-per-cpu off"},
	{2411, HINTED, "srun ./a.out", "whole-cores", "cpus_per_task=4"},
	{2411, HINTED, "srun -c2 --hint=nomultithread ./a.out", "whole-cores", "cpus_per_task=4"},
	{2411, "-n2 --hint=nomultithread", "./inner", "whole-cores", "cpus_per_task=2"},
	{2411, HINTED, "srun --hint=nomultithread ./a.out", REFUSED,
	 "Add --cpus-per-task=2 to that srun"},
	{2411, HINTED, "srun -c2 ./a.out", REFUSED, "Add --threads-per-core=1 to that srun"},
	{2411, HINTED, "./inner", REFUSED,
	 "Ask for --nodes=1 --ntasks=2 --cpus-per-task=4 instead."},
	{2205, HINTED, "source steps", REFUSED, "Leave out --hint or --threads-per-core."},
};

static void check_verdict(struct fixture *fixture, const partcap_request *request, const char *code,
			  const char *expected)
{
	const partcap_verdict *verdict = fixture->decision.verdicts;
	char note[PARTCAP_REPORT_SIZE];

	partcap_decide(fixture->site, request, &fixture->decision);
	partcap_report_note(verdict, note, sizeof(note));
	ck_assert_msg(!strcmp(verdict->code, code), "%s", verdict->message);
	assert_has(*note ? note : verdict->message, expected);
}

START_TEST(the_rewrite_suits_the_steps_of_the_script)
{
	struct fixture *fixture = fixture_open("nomax", NULL, scripts[_i].release);

	check_verdict(fixture, fixture_job(scripts[_i].options, scripts[_i].script),
		      scripts[_i].code, scripts[_i].expected);
}
END_TEST

static const struct {
	partcap_client client;
	const char *options, *code, *expected;
} clients[] = {
	{PARTCAP_CLIENT_SALLOC, "-n4 --mem-per-cpu=8G", "cpus-raised", "min_mem_per_node=32768"},
	{PARTCAP_CLIENT_SRUN, "-n4 --mem-per-cpu=8G", "cpus-raised", PER_CPU},
	{PARTCAP_CLIENT_SRUN, "--hint=nomultithread --mem=20G", REFUSED, "Add -n1."},
	{PARTCAP_CLIENT_SRUN, "-n1 --hint=nomultithread --mem=20G", "cpus-raised",
	 "cpus_per_task=5"},
	{PARTCAP_CLIENT_SALLOC, "--hint=nomultithread --mem=20G", "cpus-raised", "cpus_per_task=5"},
};

START_TEST(the_rewrite_suits_the_steps_of_salloc_and_srun)
{
	struct fixture *fixture = fixture_open("nomax", NULL, 2411);
	partcap_request request = *fixture_request(clients[_i].options);

	request.client = clients[_i].client;
	check_verdict(fixture, &request, clients[_i].code, clients[_i].expected);
}
END_TEST

TEST_SUITE(steps)
{
	tcase_add_loop_test(tests, the_rewrite_suits_the_steps_of_the_script, 0, COUNT_OF(scripts));
	tcase_add_loop_test(tests, the_rewrite_suits_the_steps_of_salloc_and_srun, 0,
			    COUNT_OF(clients));
}
