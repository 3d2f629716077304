# SPDX-License-Identifier: GPL-2.0-or-later
"""The README's path from a clone, in a tree that has no partcap."""
import shutil

from installed import STOCK, run
from manual import follow_the_readme_and_go_back, readme_install_lines, shell, site_with_a_history


def test_the_readmes_path_and_back(tmp_path):
    assert not run("find", "/usr", "-name", "*partcap*")
    clone = tmp_path / "partcap"

    def remove():
        run("git", "clone", "file:///build/partcap.git", clone)
        shell("sudo make uninstall", cwd=clone)

    run("git", "clone", "file:///build/partcap.git", clone)
    with site_with_a_history(route=None, plugins=STOCK) as cluster:
        shell(readme_install_lines(), cwd=clone)
        shutil.rmtree(clone)
        follow_the_readme_and_go_back(cluster, "/usr/local/bin", remove)
    assert not run("find", "/usr", "-path", "*partcap*", "!", "-type", "d")
