"""The kernel's machine code, compiled with no GPU."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from .backends import needs_triton

pytestmark = needs_triton

SHARED_BYTES = {
    75: 64 * 1024,
    80: 99 * 1024,
    90: 227 * 1024,
}  # a program's most; for 80, that of sm_86 and sm_89
EVERYTHING = {"hs": True, "nce": True, "compute_loss": True}


def build(capability, **case):
    done = subprocess.run(
        [sys.executable, "-m", "tests.engines.ahead_of_time", str(capability), json.dumps(case)],
        cwd=Path(__file__).parents[2],
        env=os.environ | {"TRITON_INTERPRET": "0"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    built = json.loads(done.stdout)
    assert built["shared_bytes"] <= SHARED_BYTES[capability]
    return built


def atomics(built):
    """`red` is an `atom` that returns nothing, which newer Tritons prefer."""
    return [name.partition(".")[2] for name in built["instructions"] if name.startswith(("atom.", "red."))]


@pytest.mark.parametrize("skip_gram", [True, False])
def test_on_an_h100_it_has_tensor_cores_and_vector_atomics_and_no_spills(skip_gram):
    built = build(90, skip_gram=skip_gram, size=128, compute_loss=False)
    assert any("mma" in name and "tf32" in name for name in built["instructions"])
    assert atomics(built) == ["global.gpu.relaxed.add.v4.f32"]
    assert "ld.global.cg.v4.b32" in built["instructions"]
    assert built["spilled_bytes"] == 0


@pytest.mark.parametrize(
    ("capability", "case"),
    [
        (75, {"size": 128}),
        (80, {"size": 300, "skip_gram": False, "cbow_mean": False, **EVERYTHING}),
        (90, {"size": 7, **EVERYTHING}),
    ],
)
def test_it_compiles_for_other_gpus_and_shapes(capability, case):
    assert atomics(build(capability, **case))
