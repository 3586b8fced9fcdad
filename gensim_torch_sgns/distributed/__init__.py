"""Training one model on several processes, through `torch.distributed`."""

import os
import sys

from .solo import Solo

__all__ = ["Solo", "leads", "team_of"]


def team_of(distributed: bool) -> Solo:
    if not distributed:
        return Solo()
    from .team import Team  # brings in torch

    return Team()


def leads(distributed: bool = True) -> bool:
    """Whether this process is the one that shows progress and writes files. It needs no group yet."""
    dist = sys.modules.get("torch.distributed")
    if distributed and dist and dist.is_available() and dist.is_initialized():
        return dist.get_rank() == 0
    return not distributed or os.environ.get("RANK", "0") == "0"
