"""The built-in learners."""

from learners.affixes.maxent import AffixLearner
from learners.contract import Learner

LEARNERS: dict[str, type[Learner]] = {learner.name: learner for learner in (AffixLearner,)}
