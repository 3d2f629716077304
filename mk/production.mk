# Fuzzers, injected faults, the stress run, benchmarks and packages.

SUITE ?= trixie
# A count of runs, so that a faster machine tries the same inputs. FUZZ_SECONDS=N runs for a time instead.
FUZZ_LIMIT := $(if $(FUZZ_SECONDS),-max_total_time=$(FUZZ_SECONDS),-runs=10000)
FUZZ_PACKAGES := clang libclang-rt-dev

.PHONY: fuzz fuzzers faults stress bench headline packages

FUZZ_TARGETS ?= $(filter-out support,$(basename $(notdir $(wildcard tests/fuzz/*.c))))
# Tracing comparisons would make each decision many times slower.
FUZZ_FLAGS := -O1 -g $(SANITIZE) -fsanitize=fuzzer-no-link,unsigned-integer-overflow \
	-fno-sanitize-coverage=trace-cmp -fsanitize-ignorelist=tests/fuzz/may-wrap.txt
fuzzers: $(FUZZ_TARGETS:%=$(BUILD)/fuzz-%)
$(FUZZ_TARGETS:%=$(BUILD)/fuzz-%): $(BUILD)/fuzz-%: $(BUILD)/obj/tests/fuzz/%.o $(BUILD)/obj/tests/fuzz/support.o \
		$(BUILD)/libpartcap.a
	$(LINK) -fsanitize=fuzzer -o $@ $(filter %.o,$^) $(BUILD)/libpartcap.a $(JANSSON_LIBS)
$(BUILD)/obj/tests/fuzz/%.o: BASE_FLAGS += -Icli
$(BUILD)/fuzz-sacct: $(call objects,cli/common) $(call objects,cli/replay/sacct) $(BUILD)/obj/cli/replay/past_request.o
fuzz:
	@tools/need $(BUILD_PACKAGES) $(FUZZ_PACKAGES)
	$(MAKE) -s -j2 fuzzers BUILD=$(BUILD)/fuzz CC=clang CFLAGS="$(FUZZ_FLAGS)"
	printf '%s\n' $(FUZZ_TARGETS) | xargs -P2 -n1 tools/fuzz $(BUILD)/fuzz $(FUZZ_LIMIT)

FAILING := $(BUILD)/obj/tests/faults/failing.o $(BUILD)/libpartcap.a
LINK_FAILING = $(LINK) -o $@ $^ $(JANSSON_LIBS) \
	$(patsubst %,-Wl$(comma)--wrap=%,malloc calloc realloc reallocarray strdup strndup clock_gettime)
$(BUILD)/faults-allocations: $(BUILD)/obj/tests/faults/allocations.o $(FAILING)
	$(LINK_FAILING)
# Later versions of Lua retry a failed allocation.
$(BUILD)/faults-lua: $(BUILD)/obj/tests/faults/lua.o $(patsubst lua/%.c,$(BUILD)/obj/lua5.1/%.o,$(wildcard lua/*.c)) $(FAILING)
	$(LINK_FAILING) $(shell $(PKG_CONFIG) --libs lua5.1)
$(BUILD)/obj/tests/faults/lua.o: OBJECT_FLAGS = $(shell $(PKG_CONFIG) --cflags lua5.1)

$(BUILD)/faults-threads: $(BUILD)/obj/tests/faults/threads.o $(BUILD)/obj/controller/state.o $(BUILD)/libpartcap.a
	$(LINK) -o $@ $^ $(JANSSON_LIBS)
$(BUILD)/obj/tests/faults/threads.o: OBJECT_FLAGS = $(SLURM_FLAGS)
$(BUILD)/obj/tests/faults/threads.o: $(SLURM_STUBS)/source

# Older sanitizers cannot start under the address randomisation of newer kernels.
run-faults-%: $(BUILD)/faults-%
	rm -rf $<.tmp && mkdir $<.tmp
	$$(setarch -R true && echo setarch -R) $< $(abspath $<.tmp)

faults:
	@tools/need $(BUILD_PACKAGES) liblua5.1-0-dev debootstrap
	$(MAKE) -s -j2 run-faults-allocations run-faults-lua BUILD=$(BUILD)/sanitized CFLAGS="-O1 -g $(SANITIZE)"
	$(MAKE) -s -j2 run-faults-threads BUILD=$(BUILD)/threads CFLAGS="-g -fsanitize=thread" \
		SLURM_SRC=$$($(AS_ROOT) tools/root bookworm)/usr/src/slurm

# What measures a real slurmctld. It is built, and runs, in the tree of SUITE.
PROBE_OBJECTS := $(patsubst %,$(BUILD)/obj/%.o,tests/stress/heap tests/faults/starve bench/hook)
$(PROBE_OBJECTS): OBJECT_FLAGS = $(SLURM_FLAGS)
$(PROBE_OBJECTS): $(SLURM_STUBS)/source
STATE_OBJECTS := $(call objects,controller)
$(BUILD)/job_submit_heap.so: $(BUILD)/obj/tests/stress/heap.o
	$(LINK) -shared -o $@ $^
$(BUILD)/job_submit_starve.so: $(BUILD)/obj/tests/faults/starve.o $(STATE_OBJECTS) $(FAILING)
	$(LINK_FAILING) -shared
# A wrapper in which tests/cluster/test_exact_nets.py can switch faults on.
$(BUILD)/obj/tests/faults/wrapper.o: OBJECT_FLAGS = $(SLURM_FLAGS) -fplt
$(BUILD)/obj/tests/faults/wrapper.o: $(SLURM_STUBS)/source
$(BUILD)/faulty/select/select_cons_tres.so: $(BUILD)/obj/tests/faults/wrapper.o $(WRAPPER_OBJECTS) $(STATE_OBJECTS) $(BUILD)/libpartcap.a
	@mkdir -p $(@D)
	$(LINK) -Wl,-z,lazy -shared -pthread -o $@ $(filter %.o,$^) $(EMBED_LIBRARY) \
		$(patsubst %,-Wl$(comma)--wrap=%,share_test tracking_remove partcap_ledger_create slurm_xsize)
$(BUILD)/job_submit_hook.so: $(BUILD)/obj/bench/hook.o
	$(LINK) -shared -o $@ $^
$(BUILD)/bench-decisions: $(BUILD)/obj/bench/decisions.o $(BUILD)/obj/tests/unit/random.o $(BUILD)/libpartcap.a
	$(LINK) -o $@ $^ $(JANSSON_LIBS)
$(BUILD)/stress-client: $(BUILD)/obj/tests/stress/client.o
	$(LINK) -o $@ $^ $(LIBSLURM_LIBS)
$(BUILD)/trace-client: $(BUILD)/obj/bench/trace_client.o
	$(LINK) -o $@ $^ $(LIBSLURM_LIBS)

# $(call in_suite,TARGETS,COMMAND[,SECONDS])
in_suite = tools/need debootstrap && root=$$($(AS_ROOT) tools/root $(SUITE) python3-pytest valgrind) && \
	$(AS_ROOT) tools/sandbox $$root $(BUILD)/$(SUITE) sh -c \
	'make -s -j2 BUILD=/build SLURM_SRC=/usr/src/slurm all $(addprefix /build/,$1) && timeout $(or $3,3600) $2'

stress:
	@$(call in_suite,stress-client job_submit_heap.so,python3 -m pytest -qs tests/stress $(PYTEST_ARGS))

bench:
	@$(call in_suite,stress-client job_submit_hook.so bench-decisions,env PYTHONPATH=tools python3 -u bench/speed.py $(BENCH))

# TRACE is the folder cluster-trace-gpu-v2023/csv of a copy of https://github.com/alibaba/clusterdata.
# HEADLINE=--help lists the options. The sandbox sees only BUILD, so the files are copied there.
TRACE_FILES := openb_node_list_gpu_node.csv openb_pod_list_default.csv openb_pod_list_cpu250.csv
headline: export TRACE := $(TRACE)
headline:
	@for file in $(TRACE_FILES); do \
		[ -r "$$TRACE/$$file" ] || { echo "TRACE=FOLDER must name a folder that has $$file:" \
			"cluster-trace-gpu-v2023/csv in a copy of https://github.com/alibaba/clusterdata" >&2; exit 2; }; \
		$(AS_ROOT) install -D -m644 "$$TRACE/$$file" $(BUILD)/$(SUITE)/trace/$$file || exit; \
	done
	@$(call in_suite,trace-client,env PYTHONPATH=tools python3 -u bench/headline.py /build/trace /build/headline $(HEADLINE),86400)
	@echo "The tables and the drawings are in $(BUILD)/$(SUITE)/headline."

packages:
	@tools/need debootstrap git
	$(AS_ROOT) tools/packages $(BUILD) $(SUITE) $(PARTS)
