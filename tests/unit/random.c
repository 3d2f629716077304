/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "random.h"

#include "base/arith.h"
#include "base/text.h"

static uint64_t state;

void random_start(int index)
{
	const char *seed = getenv("SEED");

	state = strtoull(seed ? seed : "1", NULL, 10) * 1000 + (uint64_t)index;
}

uint64_t pick(uint64_t count)
{
	state = state * 6364136223846793005U + 1442695040888963407U;
	return (state >> 33) % count;
}

static void maybe(struct text *text, int percent, const char *option, uint64_t most)
{
	if ((int)pick(100) < percent)
		text_join(text, " ", "%s%" PRIu64, option, 1 + pick(1 + pick(most)));
}

void random_options(char *options, size_t size)
{
	static const char *const gpus[] = {
		"--gpus=", "--gres=gpu:", "--gpus-per-task=", "--ntasks-per-gpu="};
	static const char *const others[] = {
		"-O",	   "-s",     "--exclusive", "-mplane=2",  "--spread-job",
		"--mem=0", "-p gpu", "-p gpu",	    "-p gpu,cpu", "-p cpu,gpu"};
	struct text text = text_open(options, size);
	uint64_t memory = pick(4);

	maybe(&text, 40, pick(3) ? "-N" : "-N1-", 3);
	maybe(&text, 50, "-n", 120);
	maybe(&text, 15, "--ntasks-per-node=", 30);
	maybe(&text, 40, "-c", 24);
	maybe(&text, 80,
	      memory > 1 ? "--mem="
	      : memory	 ? "--mem-per-cpu="
			 : "--mem-per-gpu=",
	      memory == 1 ? 20000 : 500000);
	maybe(&text, memory ? 25 : 90, gpus[pick(COUNT_OF(gpus))], 4);
	maybe(&text, 5, "--cpus-per-gpu=", 30);
	maybe(&text, 10, "--mincpus=", 160);
	maybe(&text, 25, pick(2) ? "--threads-per-core=" : "--ntasks-per-core=", 2);
	if (!pick(3))
		text_join(&text, " ", "%s", others[pick(COUNT_OF(others))]);
}
