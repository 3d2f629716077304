/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The loss as JSON, and the two sentences with which a replay opens. */
#ifndef PARTCAP_CONCLUSION_H
#define PARTCAP_CONCLUSION_H

#include "history/loss.h"
#include "replay/past.h"

/* JSON's null where the export cannot show the loss. NULL if memory runs out. */
json_t *loss_json(const struct past *past);
/* `result` has "loss", and "cpu_jobs" if there is a policy. */
json_t *conclusion_json(const struct past *past, const json_t *result);

#endif
