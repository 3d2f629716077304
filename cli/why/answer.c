/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What every answer of `why` is made of. */
#include "why/why.h"

void answer_set(struct why_answer *answer, const char *cause, enum blame blame, const char *format,
		...)
{
	struct text text = text_open(answer->message, sizeof(answer->message));
	va_list arguments;

	answer->cause = cause;
	answer->blame = blame;
	va_start(arguments, format);
	text_add_list(&text, format, arguments);
	va_end(arguments);
}

json_t *job_summary_json(const json_t *job)
{
	return json_pack("{s:s, s:s, s:s, s:s}", "job", activity_job_name(job), "user",
			 member_text(job, "user"), "name", member_text(job, "name"), "partition",
			 member_text(job, "partition"));
}

partcap_resource scarcest(unsigned lacking)
{
	if (lacking >> PARTCAP_GPUS & 1)
		return PARTCAP_GPUS;
	return lacking >> PARTCAP_MEMORY & 1 ? PARTCAP_MEMORY : PARTCAP_CPUS;
}
