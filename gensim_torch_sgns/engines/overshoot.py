"""How far updates that were all worked out from one snapshot can go before their sum passes the minimum.

Gradient descent at the rate alpha passes the minimum once alpha times the loss's curvature is over 1.
Along a row, each pair that the row takes part in adds curvature in its partner's direction. A pair that
repeats adds all of it in one direction; pairs that differ add only the part that their partners share.
So a row's *load* in a step is the sum of its pairs' `overlap`, and a step can bear `headroom(alpha)`.
An engine keeps within that by taking fewer pairs in a step, or else with a `safe_rate` for the row.

Replicas (threads' private rows, or ranks) meet the same limit over many steps: see `merge_scale`.
The functions take numbers. Those for replicas also take tensors, with `arrays=torch`.
"""

from typing import Any

import numpy as np

from ..jit import inlined

# A pair's curvature is the sigmoid's slope times its partner's squared length: about 0.2 times 10.
STIFFNESS = 2.0
LIKENESS = 0.25  # of that, what two different partners share; at half of this, random walks overshoot
KAPPA = 0.1  # the curvature per pair in a typical direction, not the stiffest; measured
MOST_MERGES = 1000  # of replicas, in a run: each costs time, whatever the corpus's length


@inlined
def overlap(repeats: Any) -> Any:
    """The load of one pair, if `repeats` is the chance that another of the step is the same."""
    return np.float32(LIKENESS) + repeats


@inlined
def headroom(alpha: Any) -> Any:
    """Never under 1: a pair on its own takes the rate that was asked for, however high."""
    return max(np.float32(1 / STIFFNESS) / np.float32(alpha), np.float32(1))


@inlined
def safe_rate(alpha: Any, load: Any) -> Any:
    return np.float32(alpha) * min(headroom(alpha) / load, np.float32(1))


@inlined
def saturation(pressure: Any, arrays: Any = np) -> Any:
    """How far a row goes towards where its pairs would settle it. Its pressure is KAPPA * alpha * pairs."""
    return -arrays.expm1(-pressure)


@inlined
def merge_scale(total_pressure: Any, total_saturation: Any, arrays: Any = np) -> Any:
    """Scales the sum of replicas' changes to how far one model would go under all their pressure.

    That is a plain sum for rare rows and a mean for frequent ones: for N replicas under the
    pressure x, it is (1 - e^-Nx) / (N (1 - e^-x)).
    """
    apart = abs(total_saturation) + 1e-9
    return arrays.minimum(saturation(abs(total_pressure), arrays) + 1e-9, apart) / apart
