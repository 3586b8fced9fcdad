"""Everything worth doing with a few minutes on a GPU: its tests, then speed, then quality.

python -m tests.benchmarks.gpu FOLDER

FOLDER holds wiki.txt or wiki.txt.xz, and may hold men.tsv, cora.edges(.xz) with cora.labels, and wheels
of whatever this Python lacks. Nothing is downloaded, and nothing is installed for good. Each stage is a
process with a time limit of its own, so that one that fails or hangs does not cost the others.
"""

import argparse
import lzma
import os
import shutil
import subprocess
import sys
import time
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).parents[2]
DATA = ("wiki.txt", "men.tsv", "cora.edges", "cora.labels")
SECONDS = {"tests": 140, "speed": 150, "quality": 180, "models": 120, "tuning": 40}


def unpack(folder, scratch):
    for name in DATA:
        for source, opener in (folder / name, open), (folder / f"{name}.xz", lzma.open):
            if source.exists():
                with opener(source, "rb") as packed, open(scratch / name, "wb") as plain:
                    shutil.copyfileobj(packed, plain)
                break
    if wheels := sorted(folder.glob("*.whl")):
        install = [
            "install",
            "--quiet",
            "--no-index",
            "--no-deps",
            "--no-compile",
            "--target",
            scratch / "site",
        ]
        subprocess.run([sys.executable, "-m", "pip", *install, *wheels], check=True)


def run(stage, scratch, device):
    if stage == "tests":
        command = ["pytest", "-q", "--tb=short", "-p", "no:cacheprovider", "tests/engines", "-k", device]
        if find_spec("xdist"):  # most of the time goes on compiling
            command += ["-p", "xdist.plugin", "-n", "auto", "--maxprocesses", "6"]
    else:
        command = ["tests.benchmarks.gpu_stages", stage, scratch, device]
    paths = [str(ROOT), str(scratch / "site"), *filter(None, [os.environ.get("PYTHONPATH")])]
    settings = {
        "PYTHONPATH": os.pathsep.join(paths),
        "PYTHONUNBUFFERED": "1",
        "PYTHONWARNINGS": "ignore::FutureWarning",
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "TRITON_INTERPRET": str(int(device == "cpu")),
    }
    print(f"\n== {stage}", flush=True)
    started = time.perf_counter()
    try:
        done = subprocess.run(
            [sys.executable, "-m", *command], cwd=ROOT, env=os.environ | settings, timeout=SECONDS[stage]
        )
        outcome = "failed" if done.returncode else "done"
    except subprocess.TimeoutExpired:
        outcome = "stopped at its time limit"
    print(f"== {stage}: {outcome}, after {time.perf_counter() - started:.0f} s", flush=True)
    return outcome == "done"


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--stages", nargs="+", choices=SECONDS, default=list(SECONDS))
    parser.add_argument("--rehearse", action="store_true", help="on the CPU, with a few lines of each corpus")
    options = parser.parse_args()
    if not any((options.folder / name).exists() for name in ("wiki.txt", "wiki.txt.xz")):
        parser.error(f"{options.folder} holds neither wiki.txt nor wiki.txt.xz")
    with TemporaryDirectory(prefix="gensim-torch-sgns-") as name:
        unpack(options.folder, Path(name))
        passed = [run(stage, Path(name), "cpu" if options.rehearse else "cuda") for stage in options.stages]
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
