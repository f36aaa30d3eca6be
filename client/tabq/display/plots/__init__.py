"""Figures for papers and notebooks. Each draws on `ax`, or on a new figure, and returns its Axes.

matplotlib is loaded by the first plot, since it is an extra and slow to import.
"""

from tabq.display.plots.curves import plot_curves
from tabq.display.plots.histories import plot_history
from tabq.display.plots.policies import plot_policy
from tabq.display.plots.sweeps import plot_sweep

__all__ = ["plot_curves", "plot_history", "plot_policy", "plot_sweep"]
