# rpmbuild -bb partcap.spec [--define 'slurm_src DIR']
# DIR is the unpacked source of the Slurm that you run. Without it the plugin is left out.

Name:           partcap
Version:        0.2.0
Release:        1%{?dist}
Summary:        Keep a Slurm partition within a share of each node
License:        GPL-2.0-or-later
Source0:        partcap-%{version}.tar.gz
BuildRequires:  gcc make pkgconfig(jansson) pkgconfig(lua) slurm-devel

%global settings BUILD=build-rpm SLURM_SRC=%{?slurm_src} PREFIX=%{_prefix} LIBDIR=%{_libdir}

%description
partcap keeps the running jobs of a partition within a share of each node's
CPUs, memory and GPUs. This package has the command and the library.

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

%if %{defined slurm_src}
%global slurm_version %(awk '/^ *(Major|Minor|Micro):/ {printf "%%s%%s", dot, $2; dot = "."}' %{slurm_src}/META)

%package slurm-plugin
Summary:        partcap for slurmctld
Requires:       slurm-slurmctld = %{slurm_version}

%description slurm-plugin
The plugin for slurmctld, which loads only a plugin that was built for its
exact version.

%files slurm-plugin
%license COPYING
%{_libdir}/slurm/job_submit_partcap.so

%package slurm-prep
Summary:        partcap's PrEp plugin
Requires:       slurm = %{slurm_version}

%description slurm-prep
The plugin that "totals": "gres" needs, on the controller and on every compute
node.

%files slurm-prep
%license COPYING
%{_libdir}/slurm/prep_partcap.so
%endif

%prep
%setup -q

%build
make %{?_smp_mflags} %{settings} CFLAGS="%{optflags}" LDFLAGS="%{?build_ldflags}"

%install
make install %{settings} DESTDIR=%{buildroot} FORCE_INSTALL=1
# rpm finds dependencies only in executable files.
find %{buildroot}%{_libdir} -type f -name '*.so*' -exec chmod 755 {} +

%post -p /sbin/ldconfig
%postun -p /sbin/ldconfig

%files
%license COPYING
%doc docs/*.md
%{_bindir}/partcap
%{_datadir}/bash-completion/completions/partcap
%{_libdir}/libpartcap.so.*
%dir %{_datadir}/partcap
%{_datadir}/partcap/policies
%{_mandir}/man?/*

%files devel
%doc examples/judge.c
%{_includedir}/partcap.h
%{_libdir}/libpartcap.so
%{_libdir}/pkgconfig/partcap.pc

%files lua
%{_libdir}/lua/*/partcap
%{_datadir}/lua/*/partcap.lua
%{_datadir}/partcap/lua
%{_prefix}/lib/systemd/system/partcap-snapshot.*
