"""How to merge the changes of replicas that trained apart: threads' private rows, or ranks.

A row that takes `hits` pair gradients at the rate alpha is under the pressure
x = KAPPA * alpha * hits, and goes about 1 - e^-x of the way to where they would settle it.
Replicas that each go that far would overshoot if their changes were summed, so the sum is
scaled to the distance that one model would go under all their pressure. That is a plain sum
for rare rows and a mean for frequent ones. The functions take numbers or arrays.
"""

from typing import Any

import numpy as np

from ..jit import inlined

KAPPA = 0.1  # the loss's typical curvature along a row, per hit; measured


@inlined
def saturation(pressure: Any) -> Any:
    return -np.expm1(-pressure)


@inlined
def merge_scale(total_pressure: Any, total_saturation: Any) -> Any:
    """For N replicas under equal pressure, (1 - e^-Nx) / (N (1 - e^-x))."""
    return np.minimum((saturation(np.abs(total_pressure)) + 1e-9) / (np.abs(total_saturation) + 1e-9), 1.0)
