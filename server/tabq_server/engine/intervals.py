"""95% intervals for means."""

from typing import Any

import numpy as np

from tabq_server.engine.mdp import Floats


def margin_of(samples: Floats, confidence: float = 0.95) -> Any:
    """Half the width of Student's interval for the mean down each column; 0 for one sample."""
    from scipy.special import stdtrit  # slow to import

    count = len(samples)
    if count < 2:
        return np.zeros(samples.shape[1:])
    spread = (samples - samples[0]).std(axis=0, ddof=1)  # exactly 0 where all are equal
    return stdtrit(count - 1, (1 + confidence) / 2) * spread / np.sqrt(count)
