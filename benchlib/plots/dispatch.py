"""Which figure a result's `.plot()` draws.

Put `@draw.register` on a function of this package whose first parameter is annotated with the result's class.
"""

from functools import singledispatch
from typing import Any

from matplotlib.axes import Axes

import benchlib.plots
from benchlib.records.plugins import modules_of

__all__ = ["draw", "plot"]


@singledispatch
def draw(result: object, **options: Any) -> Axes:
    raise TypeError(f"A {type(result).__name__} has no figure of its own. Its .frame() has the numbers.")


def plot(result: object, **options: Any) -> Axes:
    """Draw a result's usual figure."""
    modules_of(benchlib.plots)  # each registers its figures as it is imported
    return draw(result, **options)
