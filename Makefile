# make [BUILD=build] [SLURM_SRC=DIR]   build; installs and downloads nothing
# make check                           the tests that need no root, daemon or network
# make test, make demo                 all tests; a demonstration. Both install what is missing.
# make install [PREFIX= DESTDIR= PLUGINDIR=], make lint

BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

VERSION := $(shell sed -n 's/^\#define PARTCAP_VERSION "\(.*\)"/\1/p' lib/limits/partcap.h)
SONAME := libpartcap.so.0

# Warnings are errors only with WERROR=1, as in CI: a newer compiler must not stop a site's build.
WARNINGS := -Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wstrict-prototypes \
	-Wmissing-prototypes -Wvla -Wundef -Werror=implicit-function-declaration $(if $(WERROR),-Werror)
JANSSON_CFLAGS := $(shell $(PKG_CONFIG) --cflags jansson 2>/dev/null)
JANSSON_LIBS := $(or $(shell $(PKG_CONFIG) --libs jansson 2>/dev/null),-ljansson) -pthread -ldl
BASE_FLAGS := -std=c11 -D_GNU_SOURCE -Ilib/limits $(JANSSON_CFLAGS)
COMPILE = $(CC) $(BASE_FLAGS) $(WARNINGS) -fPIC -fvisibility=hidden $(CPPFLAGS) $(CFLAGS) -MD -MP
# -z now: a missing symbol must fail when slurmctld loads us, not at the first job.
# -z nodelete: a thread that looks up users may outlive slurmctld's dlclose().
LINK = $(CC) $(CFLAGS) $(LDFLAGS) -Wl,-z,now -Wl,-z,relro -Wl,-z,nodelete
# Front ends take the library in whole and export none of it.
EMBED_LIBRARY = $(BUILD)/libpartcap.a -Wl,--exclude-libs,ALL $(JANSSON_LIBS)

comma := ,
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(wildcard $1/*.c))
LIBRARY_OBJECTS := $(call objects,lib/limits/*)

.PHONY: all clean FORCE
.DELETE_ON_ERROR:
all: $(BUILD)/libpartcap.so $(BUILD)/partcap

$(BUILD)/obj/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) $(OBJECT_FLAGS) -c -o $@ $<

$(BUILD)/libpartcap.a: $(LIBRARY_OBJECTS)
	rm -f $@ && $(AR) rcs $@ $^

$(BUILD)/libpartcap.so: $(LIBRARY_OBJECTS) packaging/libpartcap.map
	$(LINK) -shared -Wl,-soname,$(SONAME) -Wl,-z,defs -Wl,--version-script=packaging/libpartcap.map \
		-o $@ $(LIBRARY_OBJECTS) $(JANSSON_LIBS)
	ln -sf libpartcap.so $(BUILD)/$(SONAME)

COMMAND_OBJECTS := $(call objects,cli) $(call objects,cli/*) $(call objects,cli/*/*)
$(COMMAND_OBJECTS): BASE_FLAGS += -Icli
$(BUILD)/partcap: $(COMMAND_OBJECTS) $(BUILD)/libpartcap.a
	$(LINK) -o $@ $(filter %.o,$^) $(EMBED_LIBRARY) $(CLI_LIBS) -pthread

.PHONY: lint-circles
lint-circles: $(COMMAND_OBJECTS)
	tools/lint-circles $^

# libslurm is optional: without it the command works on snapshots only.
LIBSLURM_CFLAGS ?= $(shell $(PKG_CONFIG) --cflags slurm 2>/dev/null)
LIBSLURM_LIBS ?= $(or $(shell $(PKG_CONFIG) --libs slurm 2>/dev/null),-lslurm)
HAVE_LIBSLURM := $(shell echo 'int main(void) { slurm_init(0); }' | $(CC) $(CPPFLAGS) $(LDFLAGS) \
	$(LIBSLURM_CFLAGS) -include slurm/slurm.h -x c -o /dev/null - -x none $(LIBSLURM_LIBS) 2>/dev/null && echo yes)
LIVE_OBJECTS := $(call objects,cli/live)
$(LIVE_OBJECTS): $(BUILD)/obj/libslurm-$(or $(HAVE_LIBSLURM),no)
$(BUILD)/obj/libslurm-%:
	@mkdir -p $(@D) && rm -f $(@D)/libslurm-* && touch $@
ifeq ($(HAVE_LIBSLURM),yes)
$(LIVE_OBJECTS): OBJECT_FLAGS = -DHAVE_LIBSLURM $(LIBSLURM_CFLAGS)
CLI_LIBS += $(LIBSLURM_LIBS) $(patsubst -L%,-Wl$(comma)-rpath$(comma)%,$(filter -L%,$(LIBSLURM_LIBS)))
else
.PHONY: note-no-libslurm
all: note-no-libslurm
note-no-libslurm:
	@echo "Left out: reading a live cluster. It needs libslurm and its headers (LIBSLURM_CFLAGS, LIBSLURM_LIBS)."
endif

clean:
	rm -rf $(BUILD)

include mk/plugin.mk mk/lua.mk mk/man.mk mk/install.mk mk/test.mk mk/production.mk
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
