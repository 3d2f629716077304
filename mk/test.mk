# Tests, linters and the demo. docs/architecture.md says what each one covers.

SUITES ?= bookworm trixie sid
SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
PYTEST ?= $(firstword $(wildcard /usr/bin/pytest-3) pytest)
AS_ROOT := $(if $(filter 0,$(shell id -u)),,sudo --preserve-env=PARTCAP_ROOTS,PARTCAP_MIRROR)

BUILD_PACKAGES := gcc make libc6-dev pkgconf libjansson-dev
LUA_PACKAGES := liblua5.1-0-dev liblua5.3-dev liblua5.4-dev lua5.1 lua5.3 lua5.4
CHECK_PACKAGES := $(BUILD_PACKAGES) $(LUA_PACKAGES) check python3-pytest python3-jsonschema lowdown groff-base
LINT_PACKAGES := clang-format clang-tidy shellcheck lua-check flake8 mypy

UNIT_OBJECTS := $(call objects,tests/unit)
$(UNIT_OBJECTS): OBJECT_FLAGS = $(shell $(PKG_CONFIG) --cflags check 2>/dev/null) -Wno-conversion -Wno-format-extra-args
$(BUILD)/unit-tests: $(UNIT_OBJECTS) $(BUILD)/libpartcap.a
	$(LINK) -o $@ $^ $(JANSSON_LIBS) $(shell $(PKG_CONFIG) --libs check) \
		-Wl,--wrap=footprint_compute,--wrap=footprint_next

.PHONY: check check-unit check-cli test test-cluster demo lint
check: check-unit check-cli check-lua

# An interpreter that is not built with ASan must have its runtime loaded first.
LUA_ENV := $(if $(findstring =address,$(CFLAGS)),LD_PRELOAD=$(shell $(CC) -print-file-name=libasan.so) ASAN_OPTIONS=detect_leaks=0)
.PHONY: check-lua
check-lua: all
	@for version in $(LUA_VERSIONS); do \
		lua=$$(command -v lua$$version) || { echo "Left out: tests under Lua $$version, which is not installed."; continue; }; \
		$(LUA_ENV) LUA_PATH="$(BUILD)/lua/$$version/?.lua" $$lua tests/lua/test_partcap.lua || exit; \
	done

check-unit: $(BUILD)/unit-tests
	$(BUILD)/unit-tests

check-cli: all
	PARTCAP_BUILD=$(abspath $(BUILD)) PYTHONDONTWRITEBYTECODE=1 $(PYTEST) -q tests/cli

# The commit's time picks the unit tests' requests. `SEED=N make check-unit` repeats a run.
UNIT_SEEDS = 4
UNIT_SEED = $(or $(SEED),$(shell echo $$((1 + $$(git log -1 --format=%ct 2>/dev/null || echo 0) % $(UNIT_SEEDS)))))

test:
	@tools/need $(CHECK_PACKAGES) debootstrap
	SEED=$(UNIT_SEED) $(MAKE) -j2 check BUILD=$(BUILD)/sanitized CFLAGS="-O1 -g $(SANITIZE)" WERROR=1
	$(MAKE) faults fuzz
	$(MAKE) test-cluster

test-cluster:
	$(AS_ROOT) tools/test-cluster $(BUILD) "$(SUITES)" $(PYTEST_ARGS)

demo:
	@tools/need debootstrap
	@$(AS_ROOT) demo/run $(BUILD)

lint:
	@tools/need $(CHECK_PACKAGES) $(LINT_PACKAGES) debootstrap
	$(AS_ROOT) tools/root bookworm >/dev/null
	tools/lint $(BUILD)
