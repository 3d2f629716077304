# make install and make uninstall. Both go through one list, so that they cannot drift apart.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
MANDIR ?= $(DATADIR)/man
DOCDIR ?= $(DATADIR)/doc/partcap
# Slurm's own folder needs no PluginDir. But stay in a place that was asked for, or used before.
ifeq ($(origin PREFIX) $(origin LIBDIR)$(DESTDIR)$(wildcard $(LIBDIR)/slurm/*_partcap.so),file file)
SLURMS_PLUGINDIR = $(shell tools/slurm-plugin-dir)
endif
PLUGINDIR ?= $(or $(SLURMS_PLUGINDIR),$(LIBDIR)/slurm)
# For the Lua route, a second copy of the wrapper, in a folder that goes first in PluginDir.
WRAPPERDIR ?= $(LIBDIR)/partcap/select
UNITDIR ?= $(PREFIX)/lib/systemd/system
SLURM_CONF_DIR ?= /etc/slurm

PLUGIN_NAMES := job_submit_partcap.so prep_partcap.so
WRAPPER_NAME := $(notdir $(WRAPPER))
# job_submit_partcap.so loads the wrapper from this folder beside it.
BESIDE_PLUGIN = $(PLUGINDIR)/select
INSTALLED_WRAPPER = $(DESTDIR)$(WRAPPERDIR)/$(WRAPPER_NAME)
FILL_IN = sed 's|@VERSION@|$(VERSION)|; s|@PREFIX@|$(PREFIX)|; s|@BINDIR@|$(BINDIR)|; s|@LIBDIR@|$(LIBDIR)|; \
	s|@INCLUDEDIR@|$(INCLUDEDIR)|; s|@DATADIR@|$(DATADIR)|; s|@DOCDIR@|$(DOCDIR)|; \
	s|@PLUGINDIR@|$(PLUGINDIR)|; s|@WRAPPERDIR@|$(WRAPPERDIR)|; s|@SLURM_CONF_DIR@|$(SLURM_CONF_DIR)|'

define newline


endef

# $(call each_file,put,fill,link,LUA_VERSIONS,MAN_PAGES). Each of the three takes SOURCE, PATH and a MODE.
define each_file
$(call $1,$(BUILD)/partcap,$(BINDIR)/partcap,755)
$(call $1,$(BUILD)/libpartcap.so,$(LIBDIR)/libpartcap.so.$(VERSION))
$(call $3,libpartcap.so.$(VERSION),$(LIBDIR)/$(SONAME))
$(call $3,$(SONAME),$(LIBDIR)/libpartcap.so)
$(call $1,lib/limits/partcap.h,$(INCLUDEDIR)/partcap.h)
$(call $2,packaging/partcap.pc.in,$(LIBDIR)/pkgconfig/partcap.pc)
$(foreach file,$(wildcard completion/*),$(call $1,$(file),$(DATADIR)/bash-completion/completions/$(notdir $(file))))
$(foreach file,$(wildcard policies/*.json),$(call $1,$(file),$(DATADIR)/partcap/$(file))$(newline))
$(foreach file,lua/job_submit.lua $(wildcard lua/examples/*.lua),\
	$(call $1,$(file),$(DATADIR)/partcap/lua/$(notdir $(file)))$(newline))
$(foreach version,$4,\
	$(call $1,$(BUILD)/lua/$(version)/partcap/core.so,$(LIBDIR)/lua/$(version)/partcap/core.so)$(newline)\
	$(call $1,lua/partcap.lua,$(DATADIR)/lua/$(version)/partcap.lua)$(newline))
$(foreach file,$(wildcard systemd/*),$(call $2,$(file),$(UNITDIR)/$(notdir $(file)))$(newline))
$(foreach file,$(wildcard docs/*.md docs/*.svg) CHANGELOG.md CONTRIBUTING.md,\
	$(call $1,$(file),$(DOCDIR)/$(notdir $(file)))$(newline))
$(foreach file,$5,\
	$(call $2,$(file),$(MANDIR)/man$(subst .,,$(suffix $(file)))/$(notdir $(file)))$(newline))
endef

# By rename, since slurmctld may have the old file mapped.
install_copy = install -D -m $(or $3,644) $1 "$(DESTDIR)$2.new" && mv -f "$(DESTDIR)$2.new" "$(DESTDIR)$2"
install_filled = $(FILL_IN) $1 | $(call install_copy,/dev/stdin,$2)
install_link = ln -sf $1 "$(DESTDIR)$2"
install_remove = rm -f "$(DESTDIR)$2"

# The wrapper has the stock plugin's name, and cannot work without that plugin.
refuse_stock_folder = [ ! -e "$(INSTALLED_WRAPPER)" ] || grep -q partcap_wrapper_state "$(INSTALLED_WRAPPER)" || { \
	echo "Nothing was changed: $(INSTALLED_WRAPPER) is Slurm's own plugin. Set WRAPPERDIR to a folder of its own." >&2; \
	exit 1; }

.PHONY: install install-check uninstall
install-check: all
	@$(refuse_stock_folder)
	@FORCE_INSTALL=$(FORCE_INSTALL) tools/check-slurm-version $(SLURM_STUBS) \
		$$(ls $(PLUGIN) $(PREP_PLUGIN) $(WRAPPER) 2>/dev/null)

# Two folders are made even if they stay empty: Slurm's commands fail where one of PluginDir is missing.
install: install-check
	$(call each_file,install_copy,install_filled,install_link,$(LUA_VERSIONS),$(MAN_PAGES))
	install -d "$(DESTDIR)$(WRAPPERDIR)" "$(DESTDIR)$(LIBDIR)/slurm"
	@if [ -f $(WRAPPER) ]; then $(call install_copy,$(WRAPPER),$(BESIDE_PLUGIN)/$(WRAPPER_NAME)) && \
		$(call install_copy,$(WRAPPER),$(WRAPPERDIR)/$(WRAPPER_NAME)); fi
	@for name in $(PLUGIN_NAMES); do [ -f $(BUILD)/$$name ] || continue; \
		$(call install_copy,$(BUILD)/$$name,$(PLUGINDIR)/$$name) || exit; done
	@[ ! -f $(BUILD)/job_submit_partcap.so ] || printf '%s\n' \
		"Installed the plugins in $(PLUGINDIR), which must be a folder of Slurm's PluginDir." \
		"To load them, add JobSubmitPlugins=partcap to slurm.conf and restart slurmctld."

# PLUGINDIR and WRAPPERDIR stay, since PluginDir may still name them.
uninstall:
	@$(refuse_stock_folder)
	$(call each_file,install_remove,install_remove,install_remove,$(sort $(LUA_WANTED) $(LUA_VERSIONS)),\
		$(sort $(MAN_PAGES) $(CONVERTED_PAGES)))
	rm -f $(foreach name,$(PLUGIN_NAMES),"$(DESTDIR)$(PLUGINDIR)/$(name)") "$(INSTALLED_WRAPPER)" \
		"$(DESTDIR)$(BESIDE_PLUGIN)/$(WRAPPER_NAME)"
	@for folder in $(filter-out $(WRAPPERDIR),$(BESIDE_PLUGIN)) $(DATADIR)/partcap/policies $(DATADIR)/partcap/lua \
		$(DATADIR)/partcap $(DOCDIR) $(LUA_WANTED:%=$(LIBDIR)/lua/%/partcap); do \
		[ ! -d "$(DESTDIR)$$folder" ] || rmdir --ignore-fail-on-non-empty "$(DESTDIR)$$folder"; done
	@echo "slurmctld does not start while slurm.conf names a plugin that is gone. Take partcap out of it."
