# The Lua module, for each Lua whose headers are found.

# Debian names its packages lua5.4, others lua-5.4 or plain lua.
lua_package = $(firstword $(foreach name,lua$1 lua-$1 lua$(subst .,,$1) lua,\
	$(if $(filter $1 $1.%,$(shell $(PKG_CONFIG) --modversion $(name) 2>/dev/null)),$(name))))
LUA_WANTED := 5.1 5.3 5.4
LUA_VERSIONS ?= $(strip $(foreach version,$(LUA_WANTED),$(if $(call lua_package,$(version)),$(version))))
LUA_VERSIONS := $(LUA_VERSIONS)

# Not linked to liblua: slurmctld has loaded its own.
define lua_rules
$(BUILD)/obj/lua$1/%.o: lua/%.c
	@mkdir -p $$(@D)
	$$(COMPILE) $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(call lua_package,$1))) -c -o $$@ $$<
$(BUILD)/lua/$1/partcap/core.so: $(patsubst lua/%.c,$(BUILD)/obj/lua$1/%.o,$(wildcard lua/*.c)) $(BUILD)/libpartcap.a
	@mkdir -p $$(@D)
	$$(LINK) -shared -o $$@ $$(filter %.o,$$^) $$(EMBED_LIBRARY)
$(BUILD)/lua/$1/partcap.lua: lua/partcap.lua
	@mkdir -p $$(@D)
	cp $$< $$@
all: $(BUILD)/lua/$1/partcap/core.so $(BUILD)/lua/$1/partcap.lua
endef
$(foreach version,$(LUA_VERSIONS),$(eval $(call lua_rules,$(version))))

ifneq ($(filter-out $(LUA_VERSIONS),$(LUA_WANTED)),)
.PHONY: note-no-lua
all: note-no-lua
note-no-lua:
	@echo "Left out: the module for Lua $(filter-out $(LUA_VERSIONS),$(LUA_WANTED)). pkg-config finds no headers for it."
endif
