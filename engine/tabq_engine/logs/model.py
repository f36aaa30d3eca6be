"""A log as an environment."""

from tabq_engine.environments.finite_model import FiniteModel
from tabq_engine.errors import Limit
from tabq_engine.logs.estimates import Estimator
from tabq_engine.logs.evidence import Evidence
from tabq_engine.mdp import Ints, Mdp
from tabq_engine.memo import Memo
from tabq_engine.scoring.score import Score

_REMEMBERED_BYTES = 2**24  # of policies whose scores are kept, since many runs come to the same
_ALL_BUT_A_FEW = 0.95


class LogModel(FiniteModel):
    """Learners step the cautious model, and what they learn is scored on the evidence.

    A log that version 0.1.0 counted has no evidence, and so can only be taken at face value.
    """

    kind = "log"

    def __init__(
        self, mdp: Mdp, evidence: Evidence | None, work_limit: Limit | None = None
    ) -> None:
        super().__init__(mdp, work_limit)
        self.evidence = evidence
        most = max(_REMEMBERED_BYTES // (4 * mdp.n_states + 1000), 1)
        self._estimates = Memo(most)

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.mdp, self.evidence, self.work_limit)

    @property
    def estimator(self) -> Estimator:
        assert self.evidence
        evidence = self.evidence
        return self._facts.get("estimator", lambda: Estimator(evidence, self.mdp))

    def estimate(self, policy: Ints, chosen_here: bool = True) -> Score:
        """What the policy would really earn, as far as the log can tell."""
        if self.evidence is None:
            [score] = self.score(policy[None], discount=0)
            totals = score.total_reward, score.success_rate, score.mean_steps
            return Score(*totals, loops=score.loops, at_face_value=True)
        key = policy.tobytes(), chosen_here
        return self._estimates.get(key, lambda: self.estimator.score(policy, chosen_here))

    def looks_chosen_here(self, policy: Ints, discount: float) -> bool:
        """Whether a policy of unknown origin acts as the cautious one does in nearly all steps."""
        optimum = self.optimum(discount)
        if optimum is None or self.evidence is None:
            return False
        counts = self.evidence.counts
        steps = counts.by_state(counts.count)[optimum.states]
        agrees = ~optimum.mistakes(policy) & (policy[optimum.states] >= 0)
        return bool(steps @ agrees >= _ALL_BUT_A_FEW * steps.sum())
