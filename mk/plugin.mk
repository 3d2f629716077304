# The C plugin. It needs Slurm's internal headers, but not a configured tree.

PLUGIN := $(BUILD)/job_submit_partcap.so
PREP_PLUGIN := $(BUILD)/prep_partcap.so
WRAPPER := $(BUILD)/select/select_cons_tres.so
SLURM_STUBS := $(BUILD)/slurm-include
SLURM_FLAGS = -std=gnu11 -I. -isystem $(SLURM_STUBS) -isystem $(SLURM_SRC)

ifeq ($(SLURM_SRC),)
.PHONY: note-no-plugin
all: note-no-plugin
note-no-plugin:
	@echo "Left out: job_submit_partcap.so, prep_partcap.so and select/select_cons_tres.so. They need SLURM_SRC=DIR, the unpacked source of the Slurm that you run."
else
all: $(PLUGIN)

# Rewritten only when it changes, so that another SLURM_SRC rebuilds the plugin.
$(SLURM_STUBS)/source: FORCE
	@tools/slurm-stubs "$(SLURM_SRC)" $(@D)

PLUGIN_OBJECTS := $(call objects,controller) $(call objects,job_submit_partcap)
$(PLUGIN_OBJECTS): OBJECT_FLAGS = $(SLURM_FLAGS)
$(PLUGIN_OBJECTS): $(SLURM_STUBS)/source

$(PLUGIN): $(PLUGIN_OBJECTS) $(BUILD)/libpartcap.a
	$(LINK) -shared -pthread -o $@ $(PLUGIN_OBJECTS) $(EMBED_LIBRARY)
	cp $(SLURM_STUBS)/version $@.version

WRAPPER_OBJECTS := $(call objects,select_partcap)
$(WRAPPER_OBJECTS): OBJECT_FLAGS = $(SLURM_FLAGS) -fplt
$(call objects,controller): OBJECT_FLAGS += -fplt
$(WRAPPER_OBJECTS): $(SLURM_STUBS)/source

# -z lazy: up to 24.11 Slurm's commands load it too, and they lack slurmctld's functions.
all: $(WRAPPER)
$(WRAPPER): $(WRAPPER_OBJECTS) $(call objects,controller) $(BUILD)/libpartcap.a
	@mkdir -p $(@D)
	$(LINK) -Wl,-z,lazy -shared -pthread -o $@ $(filter %.o,$^) $(EMBED_LIBRARY)

PREP_OBJECTS := $(call objects,prep_partcap)
$(PREP_OBJECTS): OBJECT_FLAGS = $(SLURM_FLAGS)
$(PREP_OBJECTS): $(SLURM_STUBS)/source

# It takes only string functions from the library, so compute nodes need no jansson.
all: $(PREP_PLUGIN)
$(PREP_PLUGIN): $(PREP_OBJECTS) $(BUILD)/libpartcap.a
	$(LINK) -shared -o $@ $^ -Wl,--exclude-libs,ALL
endif
