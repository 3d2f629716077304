/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The verdicts on what tests/cluster/test_placement.py runs on real controllers. */
#include "support.h"

#define TWO_SIZES                                                                                  \
	"{'version': 1, 'cluster': {'slurm_release': 2411, 'unit': 'core'}, 'nodes': ["            \
	"{'names': 'a', 'sockets': 1, 'cores': 64, 'threads': 1, 'cpus': 64, 'memory_mb': 26000}," \
	"{'names': 'b', 'sockets': 1, 'cores': 64, 'threads': 1, 'cpus': 64, 'memory_mb': "        \
	"50000}],"                                                                                 \
	" 'partitions': [{'name': 'cpu', 'nodes': 'b,a', 'default': true, 'max_mem_per_cpu': "     \
	"1000}]}"

#define FOUR_THREADS                                                                               \
	"{'version': 1, 'cluster': {'slurm_release': 2411, 'unit': 'cpu'}, 'nodes': ["             \
	"{'names': 'a', 'sockets': 2, 'cores': 8, 'threads': 4, 'cpus': 64, 'memory_mb': 26000,"   \
	" 'gres': 'gpu:2'}], 'partitions': [{'name': 'cpu', 'nodes': 'a', 'default': true}]}"

#define TWO_KINDS                                                                                  \
	"{'version': 1, 'cluster': {'slurm_release': 2411, 'unit': 'core'}, 'nodes': ["            \
	"{'names': 'n[1-2]', 'sockets': 2, 'cores': 16, 'threads': 2, 'cpus': 64, 'memory_mb': "   \
	"128000,"                                                                                  \
	" 'gres': 'gpu:a100:4(S:0),gpu:t4:4(S:1)'}], 'partitions': [{'name': 'cpu', 'nodes': "     \
	"'n[1-2]',"                                                                                \
	" 'default': true, 'max_mem_per_cpu': 2000}]}"

/* `seen` is what that release allocated on one node. */
static const struct {
	const char *site;
	uint64_t release;
	const char *options;
	partcap_resource resource;
	uint64_t seen;
} allocations[] = {
	{"split", 2411, "-N1-2 -n4 -mplane=7", PARTCAP_CPUS, 192},
	{"split", 2411, "-n4 --spread-job -mplane=7", PARTCAP_CPUS, 192},
	{"split", 2411, "-n4 -c3 --gpus=8 -mplane=7", PARTCAP_CPUS, 150},
	{"split", 2205, "-n2 --ntasks-per-node=1 -c5 -mplane=2", PARTCAP_CPUS, 192},
	{"split", 2205, "-N2 --ntasks-per-node=2 -c2 --mem-per-cpu=6000", PARTCAP_CPUS, 12},
	{"split", 2205, "--ntasks-per-node=2 --mem-per-cpu=9000 --gpus-per-node=1", PARTCAP_CPUS,
	 2},
	{"nosmt", 2205, "-N2 --ntasks-per-node=11 --mem-per-cpu=8G", PARTCAP_CPUS, 28},
	{"twoofeight", 2205, "-n2 --cpus-per-gpu=6 --gpus-per-task=a100:1", PARTCAP_GPUS, 8},
	{"twoofeight", 2205, "-n8 --ntasks-per-node=4 -mplane=9 --gres=gpu:1 --ntasks-per-core=1",
	 PARTCAP_GPUS, 0},
	{"twoofeight", 2205, "-n4 --gpus-per-task=1 -mplane=3 -O", PARTCAP_GPUS, 0},
	/* With GPUs bound to sockets. */
	{"twoofeight", 2205, "-N1 -n3 --gpus-per-task=a100:1 --cpus-per-gpu=1", PARTCAP_GPUS, 1},
	/* These two with CR_LLN. */
	{"nomax", 2205, "-N2 -n2 -c4 --mincpus=10 --gpus-per-task=1", PARTCAP_GPUS, 3},
	{"split", 2411, "-N2 -n10 --ntasks-per-node=8 --gres=gpu:1", PARTCAP_CPUS, 2},
	{"twoofeight", 2411, "--gpus=1 --cpus-per-gpu=2 --ntasks-per-socket=5", PARTCAP_CPUS, 6},
	{"twoofeight", 2311, "-n1 -c15 -O -mplane=3", PARTCAP_CPUS, 120},
	{"twoofeight", 2405, "-n2 --cpus-per-gpu=17 --gpus-per-task=a100:1", PARTCAP_GPUS, 8},
	{"crcpu", 2411, "-n4 --ntasks-per-node=3 --mem-per-cpu=6144 --hint=nomultithread",
	 PARTCAP_CPUS, 4},
	{"onetask", 2205, "-N2 -c6 --mem=1 --mincpus=9 --hint=nomultithread", PARTCAP_CPUS, 22},
	{"onetask", 2205, "-N1 -n4 --gpus-per-task=1 --cpus-per-gpu=1", PARTCAP_CPUS, 8},
	{"onetask", 2311, "-N2 --ntasks-per-node=3 --gpus-per-task=1 --cpus-per-gpu=1",
	 PARTCAP_GPUS, 2},
	{"crcpu", 2311, "-n1 --ntasks-per-node=11 --cpus-per-gpu=3 --gres=gpu:3", PARTCAP_CPUS, 12},
	{"onetask", 2311, "-n3 --ntasks-per-node=2 -c2 --mem-per-cpu=8192", PARTCAP_CPUS, 10},
	{"onetask", 2411, "-n2 -N1 --gres=gpu:2 --cpus-per-gpu=3", PARTCAP_CPUS, 12},
	{"crcpu", 2411, "--gres=gpu:1 --cpus-per-gpu=3", PARTCAP_MEMORY, GB(16)},
	{FOUR_THREADS, 2411, "-N1 --ntasks-per-node=9 --ntasks-per-core=2 --gres=gpu:1",
	 PARTCAP_CPUS, 12},
	{FOUR_THREADS, 2411,
	 "-N1 --ntasks-per-node=2 -c15 --ntasks-per-core=1 --gres=gpu:1 "
	 "--gres-flags=enforce-binding --mem-per-cpu=10",
	 PARTCAP_MEMORY, 320},
	{TWO_KINDS, 2411, "-N2 -n3 --gpus=a100:3 --gpus-per-task=t4:1", PARTCAP_GPUS, 6},
	{TWO_KINDS, 2605, "-N1 -n2 --gpus=a100:3 --gpus-per-task=t4:1", PARTCAP_GPUS, 7},
	{TWO_KINDS, 2311, "-N1 --mem=1G --gpus=a100:3,t4:1", PARTCAP_GPUS, 3},
	{TWO_KINDS, 2411, "-O -c40 --mem=1G --gres=gpu:1", PARTCAP_CPUS, 32},
	{TWO_KINDS, 2205, "--mem=1G --gpus-per-socket=1 --sockets-per-node=1", PARTCAP_GPUS, 0},
	{"{'version': 1, 'cluster': {'slurm_release': 2411, 'unit': 'core'}, 'nodes': [{'names': "
	 "'a', 'sockets': 4, "
	 "'cores': 6, 'threads': 2, 'cpus': 48, 'memory_mb': 9000, 'gres': 'gpu:2'}], "
	 "'partitions': [{'name': 'cpu', 'nodes': 'a', 'default': true}]}",
	 2411, "-N1 --gpus-per-socket=1 --sockets-per-node=1 --cpus-per-gpu=4", PARTCAP_CPUS, 16},
	{TWO_SIZES, 2411, "-w a --mem=0", PARTCAP_CPUS, 26},
};

START_TEST(the_footprint_contains_an_unlikely_allocation)
{
	const struct fixture *fixture = fixture_open(allocations[_i].site, "{'cpu': {'share': {}}}",
						     allocations[_i].release);
	partcap_placement placement;

	ck_assert(partcap_place(fixture->site, "cpu", 0, fixture_request(allocations[_i].options),
				&placement));
	ck_assert_uint_le(placement.footprint.least[allocations[_i].resource],
			  allocations[_i].seen);
	ck_assert_uint_ge(placement.footprint.most[allocations[_i].resource], allocations[_i].seen);
}
END_TEST

/* On site twoofeight, where a GPU costs 17 CPUs. */
static const struct {
	uint32_t release;
	const char *options;
	partcap_request change;
	const char *code;
} updates[] = {
	{2411, "-mplane=3 -c3", {.cpus_per_task = 10}, "update-unsafe"},
	{2411, "-c3", {.cpus_per_task = 10}, "ok"},
	{2411, "-c5 -mplane=3", {.min_nodes = 2}, "update-unsafe"},
	{2205, "-N1 -n2 -c6 --mem=49485", {.min_cpus = 11}, "update-unsafe"},
	{2205, "-N1 -n2 -c6 --mem=49485", {.min_cpus = 12}, "ok"},
	{2411, "-n10 -c17 -O --gpus=1", {.min_cpus = 100}, "update-unsafe"},
	{2411, "-p cpu -N1 -c17 --gpus=2 --ntasks-per-gpu=1", {.tasks = 1}, "update-unseen"},
	{2411, "-c5 -O --mem=9G", {.min_nodes = 3, .tasks_per_node = 2}, "update-unsafe"},
	{2411,
	 "-N1 -c5 -O -mplane=2 --mem=9G",
	 {.min_cpus = 40, .tasks_per_node = 2},
	 "update-unsafe"},
	{2411, "-N1 -c5 -O --mem=9G", {.min_cpus = 40, .tasks_per_node = 2}, "ok"},
	{2411, "-N3 -n3 -c5 -O --mem=9G", {.tasks_per_node = 1}, "ok"},
	{2411, "-n1 -c20 --gres=gpu:1", {.cpus_per_task = 18}, "update-unsafe"},
	{2411,
	 "-n1 -c20 --gres=gpu:1",
	 {.cpus_per_task = 18, .cpus_per_node = 18, .min_cpus = 18},
	 "ok"},
	{2205, "-n1", {.nodes = "n[1-2]"}, "update-unsafe"},
	{2205, "-n2", {.nodes = "n[1-2]"}, "ok"},
	{2411, "-n1", {.nodes = "n[1-2]"}, "ok"},
	{2205, "-p gpu --gres=gpu:4", {.tres_per_node = "gres:"}, "request-unsupported"},
	{2411, "-p gpu --gres=gpu:4", {.tres_per_node = "gres/gpu:0"}, "request-unsupported"},
	{2605, "-p gpu --gres=gpu:4", {.tres_per_node = "gres/gpu:0"}, "request-unsupported"},
	{2411, "-p gpu --gres=gpu:4", {.tres_per_node = "gres/gpu:1"}, "ok"},
	{2205, "-p gpu --gres=gpu:4", {.tres_per_node = "gres/gpu:1"}, "request-unsupported"},
	{2205,
	 "-p gpu --gpus=4",
	 {.tres_per_job = "", .tres_per_node = "gres:gpu:1"},
	 "request-unsupported"},
	{2411, "-p gpu --gpus=4", {.tres_per_job = "", .tres_per_node = "gres/gpu:1"}, "ok"},
	{2205,
	 "-p gpu --gpus=a100:1 --mem-per-gpu=9G",
	 {.memory_per_tres = "gres:gpu:1"},
	 "request-unsupported"},
	{2205, "-p gpu --gpus=1 --mem-per-gpu=9G", {.memory_per_tres = "gres:gpu:1"}, "ok"},
};

START_TEST(gpus_for_an_uncounted_task_bring_the_cpus_of_all_gpus)
{
	const struct fixture *fixture = fixture_open("split", NULL, 2411);
	const partcap_request job = {
		.tres_per_task = "gres/gpu:1", .cpus_per_tres = "gres/gpu:4", .cpus_per_task = 1};
	partcap_footprint footprint;

	ck_assert(partcap_footprint_of(fixture->site, "cpu", &job, &footprint));
	ck_assert_uint_ge(footprint.most[PARTCAP_CPUS], 16);
}
END_TEST

START_TEST(a_task_pays_for_the_gpus_that_it_can_get)
{
	fixture_open("twoofeight", NULL, 2411);
	/* The lone task of the second node gets two where its cores lie on two sockets. */
	ck_assert_str_eq(fixture_decide("-N2 -n3 --ntasks-per-node=2 -c17 --gpus-per-task=1")->code,
			 "no-layout-fits");
	ck_assert_uint_le(fixture_decide("-n3 --gpus-per-task=1")->request.cpus_per_task, 18);
}
END_TEST

static void note_code(const partcap_finding *finding, void *code)
{
	*(const char **)code = finding->code;
}

START_TEST(a_gpu_job_gets_memory_that_adds_no_cpus_where_slurm_has_a_limit_and_no_default)
{
	const struct fixture *fixture = fixture_open(
		TWO_KINDS, "{'cpu': {'per_gpu': {'cpus': 8, 'memory': '12000M'}}}", 2411);
	const char *code = "";

	ck_assert_uint_eq(fixture_decide("--gres=gpu:1")->request.memory.mb, 2000);
	ck_assert_uint_eq(fixture_decide("--gres=gpu:1 -c8")->footprint.most[PARTCAP_MEMORY],
			  12000);
	partcap_site_audit(fixture->site, note_code, (void *)&code);
	ck_assert_str_eq(code, "memory-default-missing");
}
END_TEST

START_TEST(an_update_cannot_take_the_cpus_that_a_nodes_gpus_depend_on)
{
	struct fixture *fixture =
		fixture_open("nomax", "{'cpu': {'per_gpu': {'memory': '20G'}}}", 2205);
	partcap_request job = *fixture_request("-p cpu -N1 -n4 -c3 --mem=30G --gpus-per-task=1");
	partcap_decide_update(fixture->site, &job, &(partcap_request){.min_cpus = 13},
			      &fixture->decision);
	ck_assert_str_eq(fixture->decision.verdicts->code, "ok");
	partcap_decide_update(fixture->site, &job, &(partcap_request){.min_cpus = 5},
			      &fixture->decision);
	ck_assert_str_eq(fixture->decision.verdicts->code, "memory-over-allowance");
}
END_TEST

START_TEST(an_update_gets_its_verdict)
{
	struct fixture *fixture = fixture_open("twoofeight", NULL, updates[_i].release);
	partcap_request job = *fixture_request(updates[_i].options);
	const partcap_verdict *verdict = fixture->decision.verdicts;

	job.partition = job.partition ? job.partition : "cpu";
	partcap_decide_update(fixture->site, &job, &updates[_i].change, &fixture->decision);
	ck_assert_msg(!strcmp(verdict->code, updates[_i].code), "%s: %s %s", updates[_i].options,
		      verdict->code, verdict->message);
}
END_TEST

TEST_SUITE(placement)
{
	tcase_add_loop_test(tests, the_footprint_contains_an_unlikely_allocation, 0,
			    COUNT_OF(allocations));
	tcase_add_test(tests, gpus_for_an_uncounted_task_bring_the_cpus_of_all_gpus);
	tcase_add_test(tests, a_task_pays_for_the_gpus_that_it_can_get);
	tcase_add_test(
		tests,
		a_gpu_job_gets_memory_that_adds_no_cpus_where_slurm_has_a_limit_and_no_default);
	tcase_add_test(tests, an_update_cannot_take_the_cpus_that_a_nodes_gpus_depend_on);
	tcase_add_loop_test(tests, an_update_gets_its_verdict, 0, COUNT_OF(updates));
}
