"""The order of runs, as one key that an index can hold and a page token can resume from."""

import struct
from functools import lru_cache

from tabq_engine.scoring.score import Score

RANK_BYTES = 25
UNRANKED = b"\xff"  # after every scored run
_AT_FACE_VALUE = b"\1"  # after every run whose score can be trusted


def rank_of(score: Score) -> bytes:
    """Lower is better: more total reward, then a higher success rate, then fewer steps.

    Equal ranks go to the older run, by its id.
    """
    reward = score.total_reward
    if score.ranking_reward is not None:  # its lower bound, so that few samples win nothing
        reward = score.ranking_reward - (score.ranking_margin or 0.0)
    group = _AT_FACE_VALUE if score.at_face_value else b"\0"
    return group + _sortable(-reward, -(score.success_rate or 0.0), score.mean_steps)


@lru_cache(1024)  # since many runs come to the same policy
def _sortable(*keys: float) -> bytes:
    bits = struct.unpack(">3q", struct.pack(">3d", *(key + 0.0 for key in keys)))
    # Flipping a negative float's bits, and a positive one's sign, makes them sort as bytes do.
    return struct.pack(">3Q", *(~word if word < 0 else word + 2**63 for word in bits))
