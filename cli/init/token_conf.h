/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The lines of Slurm's own files that give each node its tokens. */
#ifndef PARTCAP_TOKEN_CONF_H
#define PARTCAP_TOKEN_CONF_H

#include "usage/usage.h"

/* Lists of lines: "slurm_conf", "gres_conf" and "resources_yaml". All are empty without tokens. */
json_t *token_conf(const struct cluster_usage *usage);

#endif
