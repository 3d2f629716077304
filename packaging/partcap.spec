# rpmbuild -bb partcap.spec [--define 'slurm_src DIR'] [--without man]
# DIR is the unpacked source of the Slurm that you run. Without it the plugins and the wrapper are left out.
# --without man leaves out the two man pages that need lowdown, which Enterprise Linux has only in EPEL.
%bcond_without man

# Where Slurm's own slurm.spec puts them by default.
%{!?slurm_plugindir: %global slurm_plugindir %{_libdir}/slurm}
%{!?_slurm_sysconfdir: %global _slurm_sysconfdir /etc/slurm}
# Not in lib64, since all hosts of a cluster share one PluginDir.
%global wrapperdir %{_prefix}/lib/partcap/select
# Slurm's own package provides select_cons_tres.so.
%global __provides_exclude_from /select_cons_tres[.]so$

%if %{defined slurm_src}
%global slurm_version %(awk '/^ *(Major|Minor|Micro):/ {printf "%%s%%s", dot, $2; dot = "."}' %{slurm_src}/META)
%endif

Name:           partcap
Version:        0.3.0
# With Slurm's version, so that dnf takes a rebuild for a newer Slurm as an upgrade.
Release:        1%{?slurm_version:.slurm%{slurm_version}}%{?dist}
Summary:        Keep Slurm's CPU jobs within a share of each node
License:        GPL-2.0-or-later
Source0:        partcap-%{version}.tar.gz
BuildRequires:  gcc make pkgconfig(jansson) pkgconfig(lua) slurm-devel
%if %{with man}
BuildRequires:  lowdown
%endif

%global folders PREFIX=%{_prefix} LIBDIR=%{_libdir} MANDIR=%{_mandir} DOCDIR=%{_docdir}/%{name}
%global slurm_folders PLUGINDIR=%{slurm_plugindir} WRAPPERDIR=%{wrapperdir} SLURM_CONF_DIR=%{_slurm_sysconfdir}
%global settings BUILD=build-rpm SLURM_SRC=%{?slurm_src} %{folders} %{slurm_folders} %{!?with_man:LOWDOWN=}

%description
partcap keeps the jobs that ask for no GPU, or those of a partition, within a
share of each node. This package has the command and the library.

%package devel
Summary:        Header of libpartcap
Requires:       %{name}%{?_isa} = %{version}-%{release}

%description devel
The header of libpartcap, and an example program.

%package lua
Summary:        partcap for job_submit.lua
Requires:       %{name}%{?_isa} = %{version}-%{release}

%description lua
The module for job_submit.lua, which serves any Slurm version.

%package slurm-wrapper-dir
Summary:        The folder of partcap's wrapper, for every host
BuildArch:      noarch

%description slurm-wrapper-dir
Only the empty folder %{wrapperdir}. Once PluginDir names that folder,
Slurm's commands fail on any host that lacks it.

%if %{defined slurm_src}
%package slurm-plugin
Summary:        partcap for slurmctld
Requires:       slurm-slurmctld = %{slurm_version}

%description slurm-plugin
The job_submit plugin, and the wrapper around select/cons_tres that it loads.
slurmctld takes them only if they were built for its exact version.

%files slurm-plugin
%license COPYING
%{slurm_plugindir}/job_submit_partcap.so
%{slurm_plugindir}/select

%package slurm-wrapper
Summary:        partcap's wrapper around select/cons_tres
Requires:       slurm-slurmctld = %{slurm_version}
Requires:       %{name}-slurm-wrapper-dir

%description slurm-wrapper
The wrapper alone, for a controller that runs partcap from job_submit.lua. It
has no effect until PluginDir begins with %{wrapperdir}.

%files slurm-wrapper
%license COPYING
%{wrapperdir}/select_cons_tres.so

%package slurm-prep
Summary:        partcap's PrEp plugin
Requires:       slurm = %{slurm_version}

%description slurm-prep
The plugin that "totals": "gres" needs, on the controller and on every compute
node.

%files slurm-prep
%license COPYING
%{slurm_plugindir}/prep_partcap.so
%endif

%prep
%setup -q

%build
make %{?_smp_mflags} %{settings} CFLAGS="%{optflags}" LDFLAGS="%{?build_ldflags}"

%install
make install %{settings} DESTDIR=%{buildroot} FORCE_INSTALL=1
# rpm finds dependencies only in executable files.
find %{buildroot} -type f -name '*.so*' -exec chmod 755 {} +

%post -p /sbin/ldconfig
%postun -p /sbin/ldconfig

%files
%license COPYING
%doc %{_docdir}/%{name}
%{_bindir}/partcap
%{_datadir}/bash-completion/completions/partcap
%{_libdir}/libpartcap.so.*
%dir %{_datadir}/partcap
%{_datadir}/partcap/policies
%{_mandir}/man?/*

%files devel
%doc examples/*.c
%{_includedir}/partcap.h
%{_libdir}/libpartcap.so
%{_libdir}/pkgconfig/partcap.pc

%files slurm-wrapper-dir
%dir %{_prefix}/lib/partcap
%dir %{wrapperdir}

%files lua
%{_libdir}/lua/*/partcap
%{_datadir}/lua/*/partcap.lua
%{_datadir}/partcap/lua
%{_prefix}/lib/systemd/system/partcap-snapshot.*
