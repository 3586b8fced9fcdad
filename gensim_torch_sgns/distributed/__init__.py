"""Training one model on several processes, through `torch.distributed`."""

import os
from typing import Any

from .solo import Solo

__all__ = ["Solo", "launched_first", "leads", "team_of"]


def team_of(distributed: bool) -> Solo:
    if not distributed:
        return Solo()
    from .team import Team  # brings in torch

    return Team()


def launched_first() -> bool:
    """Whether this process may lead, for checks that come before any model or group."""
    return os.environ.get("RANK", "0") == "0"


def leads(model: Any) -> bool:
    """Whether this process is the one that shows progress and writes files."""
    if not getattr(model, "distributed", False):
        return True
    from .group import own_rank

    return own_rank() == 0
