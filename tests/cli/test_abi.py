# SPDX-License-Identifier: GPL-2.0-or-later
"""The sizes and offsets of the public structs, and the values of the public constants; and an example."""
import os
import re
import shlex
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


def test_the_example_prints_the_shares_of_gpu_nodes(tmp_path):
    build = Path(os.environ["PARTCAP_BUILD"])
    subprocess.run(["cc", "-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror", "-Ilib/limits",
                    "examples/shares.c", "-o", tmp_path / "shares", f"-L{build}", "-lpartcap",
                    f"-Wl,-rpath,{build}", *shlex.split(os.environ.get("CFLAGS", ""))],
                   check=True, timeout=60)
    said = subprocess.check_output([tmp_path / "shares", "policies/gpu-nodes.json",
                                    "tests/cases/sites/mixed/partcap.cluster.json"], text=True, timeout=60)
    # The seven MIG slices of n2 are one card.
    assert said == ("1 like n1: 48 CPUs, 212968 MB\n1 like n2: 18 CPUs, 110080 MB\n"
                    "1 like n3: 10 CPUs, 14080 MB\n")
