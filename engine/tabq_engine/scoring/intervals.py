"""95% intervals for means."""

import numpy as np

from tabq_engine.mdp import Floats


def margin_of(samples: Floats, confidence: float = 0.95) -> Floats:
    """Half the width of Student's interval for the mean down each column; 0 for one sample."""
    from scipy.special import stdtrit  # slow to import

    count = len(samples)
    if count < 2:
        return np.zeros(samples.shape[1:])
    spread = (samples - samples[0]).std(axis=0, ddof=1)  # exactly 0 where all are equal
    quantile = stdtrit(count - 1, (1 + confidence) / 2)
    return np.asarray(quantile * spread / np.sqrt(count))


def differ(ours: Floats, theirs: Floats, comparisons: int) -> bool:
    """A paired t-test at 95%, with Bonferroni's allowance for making several.

    Scores often take a few values only, and then a small sample can show no spread at all. So
    unless the differences are all distinct, six pairs must differ: the fewest with which a sign
    test could reach 95%.
    """
    differences = ours - theirs
    if np.count_nonzero(differences) < 6 and len(np.unique(differences)) < max(len(ours), 3):
        return False
    return bool(differences.mean() > margin_of(differences, 1 - 0.05 / comparisons))
