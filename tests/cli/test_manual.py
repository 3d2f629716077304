# SPDX-License-Identifier: GPL-2.0-or-later
"""The manual's links and commands lead somewhere, and it has each code that the source can give."""
import os
import re
import subprocess
from pathlib import Path

import pytest

PAGES = [*sorted(Path().glob("*.md")), *sorted(Path("docs").glob("*.md"))]


def anchors(page):
    titles = re.findall(r"(?m)^#+ (.*)", re.sub(r"(?s)```.*?```", "", page.read_text()))
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    return [(page.parent / file if file else page, anchor)
            for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()) if "://" not in file]


def commands(page, program):
    """What follows the program's name, in `code` and in blocks of commands."""
    return re.findall(rf"(?m)(?:`|^\$ |^sudo |^(?={program} .*(?:--|=|  #))){program} ([a-z][^`#\n]*)",
                      page.read_text())


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_each_link_has_its_target(page):
    for target, anchor in links(page):
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{target}#{anchor}"


def test_the_readme_leads_to_every_page():
    assert not set(PAGES) - {Path("README.md"), *(target for target, _ in links(Path("README.md")))}


def test_each_subcommand_and_option_that_is_named_exists():
    named = {command.split(" -- ")[0] for page in PAGES for command in commands(page, "partcap")}
    assert len(named) > 20
    for command in named:
        usage = subprocess.run([f"{os.environ['PARTCAP_BUILD']}/partcap", command.split()[0], "--help"],
                               capture_output=True, text=True, timeout=60, check=True).stdout
        assert set(re.findall(r"--[a-z-]+", command)) <= set(re.findall(r"--[a-z-]+", usage)), command


def test_each_target_of_make_that_is_named_exists():
    rules = "".join(file.read_text() for file in [Path("Makefile"), *Path("mk").glob("*.mk")])
    named = {command.split()[0] for page in PAGES for command in commands(page, "make")}
    assert len(named) > 8 and named <= set(re.findall(r"(?m)^([\w-]+):", rules))


@pytest.mark.parametrize("page, folders", [
    ("messages.md", ["lib/limits/message", "lib/limits/decide"]),
    ("command.md", ["lib/limits/site", "cli/doctor", "cli/explain", "cli/status", "cli/usage", "cli/why"])])
def test_each_code_is_in_the_manual(page, folders):
    source = "".join(file.read_text() for folder in folders for file in Path(folder).glob("*.c"))
    codes = set(re.findall(r'(?<![\w"] )"([a-z]+(?:-[a-z]+)+)"', source))
    listed = set(re.findall(r"`([a-z-]+)`", Path("docs", page).read_text()))
    assert len(codes) > 10 and not codes - listed
