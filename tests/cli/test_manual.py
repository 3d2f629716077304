# SPDX-License-Identifier: GPL-2.0-or-later
"""The manual's links lead somewhere, and it has each code that the source can give."""
import re
from pathlib import Path

import pytest

PAGES = [Path("README.md"), *sorted(Path("docs").glob("*.md"))]


def anchors(page):
    titles = re.findall(r"(?m)^#+ (.*)", re.sub(r"(?s)```.*?```", "", page.read_text()))
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=str)
def test_each_link_has_its_target(page):
    for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{file}#{anchor}"


@pytest.mark.parametrize("page, folders", [
    ("messages.md", ["lib/limits/message", "lib/limits/decide"]),
    ("command.md", ["lib/limits/site", "cli/doctor", "cli/explain", "cli/status", "cli/usage", "cli/why"])])
def test_each_code_is_in_the_manual(page, folders):
    source = "".join(file.read_text() for folder in folders for file in Path(folder).glob("*.c"))
    codes = set(re.findall(r'(?<![\w"] )"([a-z]+(?:-[a-z]+)+)"', source))
    listed = set(re.findall(r"`([a-z-]+)`", Path("docs", page).read_text()))
    assert len(codes) > 10 and not codes - listed
