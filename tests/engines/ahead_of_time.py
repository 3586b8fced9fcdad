"""Compiles the kernel for a GPU that is not there, with the arguments that a launch would pass.

`python -m tests.engines.ahead_of_time CAPABILITY CASE_JSON` prints what the compiler made, as JSON.
It needs a process of its own, as Triton chooses between compiling and interpreting on import.
"""

import json
import re
import subprocess
import sys
import tempfile

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource, make_backend
from triton.runtime.jit import create_function_from_signature

from gensim_torch_sgns.engines.gpu.cutting import measure
from gensim_torch_sgns.engines.gpu.kernel import train_lanes
from gensim_torch_sgns.engines.gpu.triton_engine import TritonEngine

from .cases import Case


def compile_for(capability, case):
    task, weights = case.task(), case.weights()
    engine = TritonEngine(task, weights, torch.device("cpu"))
    tiles = measure(case.batch(engine.layout), task, case.size)
    slots, losses = torch.empty(tiles.shape, dtype=torch.int32), torch.empty(tiles.lanes)
    arguments = engine.arguments(slots, tiles.widths, losses)

    # The steps of JITFunction.run, up to where it needs a driver.
    target = GPUTarget("cuda", capability, 32)
    backend = make_backend(target)
    bind = create_function_from_signature(train_lanes.signature, train_lanes.params, backend)
    options, *source = train_lanes._pack_args(backend, arguments, *bind(**arguments))
    return triton.compile(ASTSource(train_lanes, *source), target, options.__dict__)


def describe(kernel):
    with tempfile.NamedTemporaryFile(suffix=".cubin") as cubin:
        cubin.write(kernel.asm["cubin"])
        cubin.flush()
        dump = [triton.knobs.nvidia.cuobjdump.path, "--dump-resource-usage", cubin.name]
        usage = dict(re.findall(r"(\w+):(\d+)", subprocess.check_output(dump, text=True)))
    return {
        "registers": int(usage["REG"]),
        "spilled_bytes": int(usage["STACK"]) + int(usage["LOCAL"]),
        "shared_bytes": kernel.metadata.shared,
        "instructions": sorted(
            set(re.findall(r"\b(?:wgmma|mma|atom|red|ld|st|popc)\.[\w.]+", kernel.asm["ptx"]))
        ),
    }


if __name__ == "__main__":
    print(json.dumps(describe(compile_for(int(sys.argv[1]), Case(**json.loads(sys.argv[2]))))))
