# SPDX-License-Identifier: GPL-2.0-or-later
"""The sizes and offsets of the public structs, and the values of the public constants."""
import re
import struct
import subprocess
from pathlib import Path

import pytest

PINNED = Path("tests/formats/abi-lp64.txt")


def expressions(header):
    """C expressions for all that a compiled program has taken from the header."""
    text = re.sub(r"(?s)/\*.*?\*/", "", Path(header).read_text())
    for body, name in re.findall(r"(?s)typedef struct {(.*?)} (\w+);", text):
        yield f"sizeof({name})"
        body = re.sub(r"\(\*(\w+)\)\(.*?\)", r"\1", re.sub(r"\[.*?]", "", body))
        for member in re.findall(r"(\w+)\s*[,;]", body):
            if member != "reserved":
                yield f"offsetof({name}, {member})"
                yield f"sizeof((({name} *)0)->{member})"
    for body in re.findall(r"(?s)enum {(.*?)}", text):
        yield from re.findall(r"\bPARTCAP_\w+", body)


def evaluate(wanted, folder, tmp_path):
    lines = "".join(f'printf("{each} = %zu\\n", (size_t){each});\n' for each in wanted)
    (tmp_path / "abi.c").write_text(f"#include <stdio.h>\n#include <partcap.h>\nint main(void) {{{lines}}}")
    subprocess.run(["cc", f"-I{folder}", "-o", tmp_path / "abi", tmp_path / "abi.c"], check=True, timeout=60)
    return subprocess.run([tmp_path / "abi"], stdout=subprocess.PIPE, text=True, check=True).stdout


def test_nothing_of_the_first_release_has_moved(tmp_path):
    wanted = list(expressions("tests/formats/v1/partcap.h"))
    assert "offsetof(partcap_verdict, storage)" in wanted and "PARTCAP_FIELD_STEP_TRES" in wanted
    assert evaluate(wanted, "lib/limits", tmp_path) == evaluate(wanted, "tests/formats/v1", tmp_path)


@pytest.mark.skipif(struct.calcsize("P") != 8, reason="the pinned numbers are for 64 bits")
def test_every_struct_and_constant_is_pinned(tmp_path):
    """After an addition to the header, copy the new file over the pinned one. No line may change."""
    found = tmp_path / PINNED.name
    found.write_text(evaluate(expressions("lib/limits/partcap.h"), "lib/limits", tmp_path))
    assert found.read_text() == PINNED.read_text(), f"see {found}"
