"""The built-in learners."""

from learners.affixes.maxent import AffixLearner
from learners.contract import Learner
from learners.segmenters.adaptor.learner import AdaptorGrammar
from learners.segmenters.chance import RandomCuts
from learners.segmenters.diphones.dibs import Dibs
from learners.segmenters.diphones.tp import TransitionalProbabilities
from learners.segmenters.dpseg.learner import Dpseg
from learners.segmenters.joint.learner import Joint
from learners.segmenters.jpsd.learner import Jpsd
from learners.segmenters.morphs import Morfessor
from learners.segmenters.puddle import Puddle
from learners.vowels.gradient import GradientDescent
from learners.vowels.imm import InfiniteMixture
from learners.vowels.lexical.learner import LexicalDistributional
from learners.vowels.lexical.minimal_pairs import MinimalPairs
from learners.vowels.words import WordBaseline

_BUILT_IN: list[type[Learner]] = [
    AffixLearner,
    Morfessor,
    Jpsd,
    Puddle,
    AdaptorGrammar,
    Dpseg,
    Joint,
    TransitionalProbabilities,
    Dibs,
    RandomCuts,
    LexicalDistributional,
    InfiniteMixture,
    GradientDescent,
    WordBaseline,
    MinimalPairs,
]
LEARNERS = {learner.name: learner for learner in _BUILT_IN}
RESERVED_NAMES = frozenset({"affix", "jpsd", "puddle", "adaptor", "tp", "lexical", "imm", "gradient", "word_baseline"})
"""Those of the first release. An installed learner may have had any later name first, and so keeps it."""
VIEW_SCRIPTS = [AffixLearner.views]
"""SQL for views beyond the learners' plain tables. It runs after those have been made."""
