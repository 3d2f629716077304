/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "message/code.h"

const char *code_name(enum code code)
{
	static const char *const names[] = {
		[CODE_NONE] = "",
		[CODE_OK] = "ok",
		[CODE_EXEMPT] = "exempt",
		[CODE_CANNOT_JUDGE] = "cannot-judge",
		[CODE_CPUS_RAISED] = "cpus-raised",
		[CODE_WHOLE_CORES] = "whole-cores",
		[CODE_NODES_PINNED] = "nodes-pinned",
		[CODE_NODES_EXCLUDED] = "nodes-excluded",
		[CODE_MEMORY_DEFAULTED] = "memory-defaulted",
		[CODE_CPUS_DEFAULTED] = "cpus-defaulted",
		[CODE_SHARING_CLEARED] = "sharing-cleared",
		[CODE_PARTITIONS_DROPPED] = "partitions-dropped",
		[CODE_CHARGED] = "charged",
		[CODE_CHARGED_WORST_CASE] = "charged-worst-case",
		[CODE_TOKENS_REMOVED] = "tokens-removed",
		[CODE_CPUS_OVER_SHARE] = "cpus-over-share",
		[CODE_MEMORY_OVER_SHARE] = "memory-over-share",
		[CODE_GPUS_OVER_SHARE] = "gpus-over-share",
		[CODE_EXCLUSIVE_OVER_SHARE] = "exclusive-over-share",
		[CODE_CPUS_OVER_ALLOWANCE] = "cpus-over-allowance",
		[CODE_MEMORY_OVER_ALLOWANCE] = "memory-over-allowance",
		[CODE_GPU_REQUIRED] = "gpu-required",
		[CODE_NO_LAYOUT_FITS] = "no-layout-fits",
		[CODE_STEPS_WOULD_BREAK] = "steps-would-break",
		[CODE_REQUEST_UNSUPPORTED] = "request-unsupported",
		[CODE_REWRITE_NEEDED] = "rewrite-needed",
		[CODE_UPDATE_UNSAFE] = "update-unsafe",
		[CODE_UPDATE_UNSEEN] = "update-unseen",
		[CODE_UPDATE_NEVER_STARTS] = "update-never-starts",
		[CODE_EDIT_WOULD_FOLLOW] = "edit-would-follow",
	};

	return names[code];
}
