# The man pages. Those of the command and the policy are made from the manual, where lowdown is installed.

LOWDOWN ?= lowdown
CONVERTED_PAGES := $(BUILD)/man/partcap.1 $(BUILD)/man/partcap.json.5
MAN_PAGES := docs/man/job_submit_partcap.8

$(BUILD)/man/partcap.1: docs/command.md docs/history.md
$(BUILD)/man/partcap.1: SUMMARY := write, check and watch a policy of per-node shares for Slurm
$(BUILD)/man/partcap.json.5: docs/policy.md
$(BUILD)/man/partcap.json.5: SUMMARY := what the jobs without a GPU, or a Slurm partition, may hold of one node
$(CONVERTED_PAGES): packaging/man-page
	@mkdir -p $(@D)
	LOWDOWN=$(LOWDOWN) packaging/man-page $(@F) "$(SUMMARY)" $(filter %.md,$^) >$@

# Before 4.3, make starts a shell for `command` only if the line has something like a redirection.
ifneq ($(and $(LOWDOWN),$(shell command -v $(LOWDOWN) 2>/dev/null)),)
MAN_PAGES += $(CONVERTED_PAGES)
all: $(CONVERTED_PAGES)
else
.PHONY: note-no-lowdown
all: note-no-lowdown
note-no-lowdown:
	@echo "Left out: the man pages partcap(1) and partcap.json(5). They need lowdown; docs/command.md, docs/history.md and docs/policy.md have the same text."
endif
