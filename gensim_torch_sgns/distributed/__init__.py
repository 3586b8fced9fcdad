"""Training one model on several processes, through `torch.distributed`."""

from typing import Any

from .solo import Solo

__all__ = ["Solo", "leads", "team_of"]


def team_of(distributed: bool) -> Solo:
    if not distributed:
        return Solo()
    from .team import Team  # brings in torch

    return Team()


def leads(model: Any) -> bool:
    """Whether this process is the one that shows progress and writes files."""
    if not getattr(model, "distributed", False):
        return True
    from .group import own_rank

    return own_rank() == 0
