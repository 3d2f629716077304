PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
PLUGINDIR ?= $(LIBDIR)/slurm
UNITDIR ?= $(PREFIX)/lib/systemd/system
SLURM_CONF_DIR ?= /etc/slurm

# put MODE FILE PATH: by rename, since slurmctld may have the old file mapped.
put = install -D -m $1 $2 "$(DESTDIR)$3.new" && mv -f "$(DESTDIR)$3.new" "$(DESTDIR)$3"

.PHONY: install install-check
install-check: all
	@if [ -f $(PLUGIN) ] && [ -z "$(FORCE_INSTALL)" ]; then \
		tools/check-slurm-version "$$(cat $(PLUGIN).version)"; fi

install: install-check
	$(call put,755,$(BUILD)/partcap,$(BINDIR)/partcap)
	$(call put,644,$(BUILD)/libpartcap.so,$(LIBDIR)/libpartcap.so.$(VERSION))
	ln -sf libpartcap.so.$(VERSION) "$(DESTDIR)$(LIBDIR)/$(SONAME)"
	ln -sf $(SONAME) "$(DESTDIR)$(LIBDIR)/libpartcap.so"
	$(call put,644,lib/limits/partcap.h,$(INCLUDEDIR)/partcap.h)
	$(call put,644,completion/partcap,$(DATADIR)/bash-completion/completions/partcap)
	install -D -m 644 -t "$(DESTDIR)$(DATADIR)/partcap/policies" policies/*.json
	install -D -m 644 -t "$(DESTDIR)$(DATADIR)/partcap/lua" lua/job_submit.lua lua/examples/*.lua
	$(foreach version,$(LUA_VERSIONS),\
		$(call put,644,$(BUILD)/lua/$(version)/partcap/core.so,$(LIBDIR)/lua/$(version)/partcap/core.so) && \
		$(call put,644,lua/partcap.lua,$(DATADIR)/lua/$(version)/partcap.lua) &&) true
	install -D -m 644 -t "$(DESTDIR)$(UNITDIR)" systemd/partcap-snapshot.timer
	sed 's|@BINDIR@|$(BINDIR)|; s|@SLURM_CONF_DIR@|$(SLURM_CONF_DIR)|' systemd/partcap-snapshot.service \
		>"$(DESTDIR)$(UNITDIR)/partcap-snapshot.service"
	@if [ -f $(PLUGIN) ]; then \
		$(call put,644,$(PLUGIN),$(PLUGINDIR)/job_submit_partcap.so) && \
		echo "Installed the plugin in $(PLUGINDIR). Slurm's PluginDir must include that folder."; fi
