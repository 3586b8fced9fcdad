"""Say what this machine has and which engine would train, then test and time each engine that can run."""

import argparse
import json
from typing import Any

from . import outputs
from .survey import survey


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON alone")


def run(options: argparse.Namespace) -> None:
    found = survey()
    outputs.show(json.dumps(found, indent=2) if options.json else "\n".join(_lines(found)))
    if wrong := [trial for trial in found["engines"] if trial["agrees"] is False]:
        raise RuntimeError(
            "; ".join(f"{trial['engine']} on {trial['device']} {trial['fault']}" for trial in wrong)
        )


def _lines(found: dict[str, Any]) -> list[str]:
    auto = found["auto"]
    return [
        ", ".join(f"{name} {version}" for name, version in found["versions"].items() if version),
        f"{found['cores']} cores, with vectors of {found['vector_lanes']} floats",
        "GPUs: " + (", ".join(gpu["name"] for gpu in found["gpus"]) or "none"),
        *([f"The GPU cannot be used: {found['advice']}"] if found["advice"] else []),
        f"For {auto['job']}, auto picks {auto['engine']} on {auto['device']}: {auto['reason']}",
        *map(_trial_line, found["engines"]),
    ]


def _trial_line(trial: dict[str, Any]) -> str:
    speed = trial["words_per_second"]
    verdict = trial["fault"] or "agrees with the reference"
    return f"  {trial['engine']:7}{trial['device']:8}{verdict}" + (
        f", {speed / 1e6:.1f}M words/s" if speed else ""
    )
