/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The columns of sacct that partcap knows, for the header's reader and the rows' splitter. */
#ifndef PARTCAP_SACCT_COLUMN_H
#define PARTCAP_SACCT_COLUMN_H

#include "replay/sacct/sacct.h"

/* sacct quotes nothing, so a delimiter can be part of a value. */
enum content {
	WORD,
	LIST,	   /* has commas */
	TEXT,	   /* has anything, even line ends */
	TAME_TEXT, /* could, but seldom does */
	NOTHING,   /* after the last delimiter of sacct -p */
};

struct sacct_column {
	const char *name;
	enum sacct_field field;
	enum content content;
};

#endif
