/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "support.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "site/cluster.h"

static struct fixture fixture;

const char *quoted(const char *json)
{
	static char text[16384];

	snprintf(text, sizeof(text), "%s", json);
	for (char *at = text; (at = strchr(at, '\''));)
		*at = '"';
	return text;
}

void fixture_close(void)
{
	partcap_sbatch_destroy(fixture.sbatch);
	partcap_site_destroy(fixture.site);
	partcap_cluster_destroy(fixture.cluster);
	partcap_policy_destroy(fixture.policy);
	memset(&fixture, 0, sizeof(fixture));
}

struct fixture *fixture_open(const char *cluster, const char *partitions, uint32_t release)
{
	partcap_error error;
	char text[8192];

	fixture_close();
	fixture.release = release;
	snprintf(text, sizeof(text), "tests/cases/sites/%s/" PARTCAP_SNAPSHOT_FILE, cluster);
	fixture.cluster = *cluster == '{' ? partcap_cluster_parse(quoted(cluster), strlen(cluster),
								  "snapshot", &error)
					  : partcap_cluster_load(text, &error);
	ck_assert_msg(fixture.cluster, "%s", error.text);
	fixture.cluster->settings.release = release;
	if (partitions) {
		bool whole = strstr(partitions, "'version'");

		snprintf(text, sizeof(text), "%s%s%s",
			 whole ? "" : "{'version': 1, 'partitions': ", partitions,
			 whole ? "" : "}");
		fixture.policy = partcap_policy_parse(quoted(text), strlen(text), "policy", &error);
	} else {
		snprintf(text, sizeof(text), "tests/cases/sites/%s/" PARTCAP_POLICY_FILE, cluster);
		fixture.policy = partcap_policy_load(text, &error);
	}
	ck_assert_msg(fixture.policy, "%s", error.text);
	fixture.site = partcap_site_create(fixture.policy, fixture.cluster, &error);
	ck_assert_msg(fixture.site, "%s", error.text);
	return &fixture;
}

const partcap_request *fixture_job(const char *options, const char *script)
{
	const char *words[64];
	char text[1024], *rest;
	partcap_error error;
	int count = 0;

	snprintf(text, sizeof(text), "%s", options);
	for (char *word = strtok_r(text, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
		words[count++] = word;
	partcap_sbatch_destroy(fixture.sbatch);
	fixture.sbatch = partcap_sbatch_parse(count, words, script, fixture.release, &error);
	return fixture.sbatch ? partcap_sbatch_request(fixture.sbatch, 0) : NULL;
}

const partcap_request *fixture_request(const char *options)
{
	return fixture_job(options, NULL);
}

const partcap_verdict *fixture_decide(const char *options)
{
	const partcap_request *request = fixture_request(options);

	ck_assert_msg(request, "sbatch refuses %s", options);
	partcap_decide(fixture.site, request, &fixture.decision);
	return fixture.decision.verdicts;
}

int fixture_check_suggestions(const char *options, const char *message)
{
	char copy[PARTCAP_MESSAGE_SIZE], offer[512];
	const char *at;
	int count = 0;

	memcpy(copy, message, sizeof(copy));
	at = strstr(copy, "\nAsk for") ? strstr(copy, "\nAsk for") : strstr(copy, "\nSpread");
	while (at && (at = strstr(at, " --"))) {
		const char *end = at;
		struct text text = text_open(offer, sizeof(offer));

		while (!strncmp(end, " --", 3))
			end += 1 + strcspn(end + 1, " \n");
		text_add(&text, "%.*s", (int)(end - at) - (end[-1] == '.'), at);
		ck_assert_msg(fixture_request(offer) &&
				      fixture_decide(offer)->outcome != PARTCAP_REJECT,
			      "%s: the suggestion%s fails", options, offer);
		at = end;
		count++;
	}
	return count;
}
