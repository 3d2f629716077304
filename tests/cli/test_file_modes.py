# SPDX-License-Identifier: GPL-2.0-or-later
"""Who may read the files that the command writes."""
import os
import stat
import struct

import pytest

from examples import activity, running

JOBS = ("JobID|JobName|User|Partition|Start|End|NodeList|ReqTRES|AllocTRES|State\n"
        "1|job|alice|cpu|2026-03-01T01:00:00|2026-03-01T02:00:00|n1|cpu=2,mem=1G,node=1|cpu=2,mem=1G,node=1|"
        "COMPLETED\n")
WRITERS = {
    "snapshot": lambda site: site.bare("snapshot", "--cluster", "cluster.json", "out"),
    "saved jobs": lambda site: site.run("status", "--jobs", "jobs", "--save-jobs", "out"),
    "metrics": lambda site: site.run("status", "--jobs", "jobs", "--prometheus", "out"),
    "page": lambda site: site.run("replay", site.write("sacct.txt", JOBS), "--html", "out"),
}
ACL = "system.posix_acl_access"


@pytest.fixture(params=WRITERS)
def write(request, site):
    """write(umask) has the command write the file "out", and gives its status."""
    site.write("jobs", activity(running(1, "cpu", "n1", 2, 1)))

    def write_out(umask):
        before = os.umask(umask)
        try:
            done = WRITERS[request.param](site)
        finally:
            os.umask(before)
        assert done.returncode == 0, done.stderr
        assert [path.name for path in site.folder.glob("out*")] == ["out"]
        assert (site.folder / "out").read_text() != "old"
        return (site.folder / "out").stat()
    return write_out


@pytest.mark.parametrize("umask, mode", [(0o077, 0o600), (0o022, 0o644), (0o002, 0o664)])
def test_a_new_file_honours_the_umask(write, umask, mode):
    assert stat.S_IMODE(write(umask).st_mode) == mode


@pytest.mark.parametrize("umask, mode", [(0o022, 0o640), (0o077, 0o644)])
def test_a_replaced_file_keeps_its_mode_and_owner(site, write, umask, mode):
    old = site.folder / site.write("out", "old")
    old.chmod(mode)
    owner = (4001, 4002) if os.getuid() == 0 else (os.getuid(), max(os.getgroups(), default=os.getgid()))
    os.chown(old, *owner)
    new = write(umask)
    assert (stat.S_IMODE(new.st_mode), new.st_uid, new.st_gid) == (mode, *owner)


def test_a_replaced_file_keeps_its_acl(site, write):
    """That of `chmod 600; setfacl -m u:4001:r`. Its mode reads 640, though the group may not read."""
    entries = [(0x01, 6, -1), (0x02, 4, 4001), (0x04, 0, -1), (0x10, 4, -1), (0x20, 0, -1)]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    old = site.folder / site.write("out", "old")
    try:
        os.setxattr(old, ACL, acl)
    except OSError:
        pytest.skip("this file system has no ACLs")
    write(0o022)
    assert os.getxattr(old, ACL) == acl
