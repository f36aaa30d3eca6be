"""95% intervals for means."""

import numpy as np

from tabq_engine.mdp import Floats, Longs


def margin_of(samples: Floats, confidence: float = 0.95) -> Floats:
    """Half the width of Student's interval for the mean down each column; 0 for one sample."""
    count = len(samples)
    if count < 2:
        return np.zeros(samples.shape[1:])
    spread = (samples - samples[0]).std(axis=0, ddof=1)  # exactly 0 where all are equal
    return np.asarray(_quantile(count - 1, confidence) * spread / np.sqrt(count))


def margin_of_known(samples: Floats) -> Floats:
    """As `margin_of`, leaving out what is NaN. Each column must have a sample."""
    counts = (~np.isnan(samples)).sum(axis=0)
    shifted = samples - np.nanmin(samples, axis=0)  # exactly 0 where all are equal
    freedom = np.maximum(counts - 1, 1)
    variance = np.nanvar(shifted, axis=0) / freedom  # of the mean
    return np.asarray(_quantile(freedom, 0.95) * np.sqrt(variance))


def _quantile(freedom: int | Longs, confidence: float) -> Floats:
    from scipy.special import stdtrit  # slow to import

    return np.asarray(stdtrit(freedom, (1 + confidence) / 2))
