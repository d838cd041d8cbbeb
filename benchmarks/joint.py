"""A pass of `joint` against one of the released U-X-T-X-Phon, with compilation left out. Needs Pearl-Brent."""

import argparse
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from measuring import least_cpu_seconds, report, timed, unpack_release
from segmenters import enlarged

from learners.data.utterances import Utterances
from learners.segmenters.joint.learner import Joint
from learners.segmenters.joint.learnt import learnt_of, word_end_chances
from storage.corpora.builtin.childes import pearl_brent

UNTYPICAL_PASSES = 4
RELEASED_CHAIN = """
import sys, time
import numpy as np
from learners.segmenters.adaptor import learner
from storage.corpora.childes import pearl_brent

speech = pearl_brent().utterances.speech()
strings, count = learner.substrings(speech, learner.LONGEST_UNIT)
grammar = learner.numbered(learner.GRAMMARS["U-X-T-X-Phon"], speech.is_vowel)
text = learner.Text(speech.phones, speech.offsets, strings)
sampler = learner.Sampler(grammar, text, count, len(speech.offsets) - 1, np.random.default_rng(0))
for _ in sys.stdin:
    started = time.process_time()
    sampler.run_pass()
    print(time.process_time() - started, flush=True)
"""


class Chain:
    def __init__(self, sample: Utterances, **parameters: float) -> None:
        self.learner, self.rng, self.passes = Joint(**parameters), np.random.default_rng(0), 0
        self.data = self.learner.prepare(sample.speech())
        self.state = self.learner.init(self.data, self.rng)

    def time_pass(self) -> float:
        seconds, self.state = timed(partial(self.learner.step, self.data, self.state, self.passes, self.rng))
        self.passes += 1
        return seconds


def compare(corpus: Utterances, passes: int) -> None:
    """The chains take turns, so that other load slows them alike."""
    total = UNTYPICAL_PASSES + passes
    schedule = {"iterations": total, "warm_up": UNTYPICAL_PASSES / total}
    chains = {
        "joint": Chain(corpus, **schedule),
        "joint, suffix_share = 0": Chain(corpus, suffix_share=0, **schedule),
        "joint, type_moves = 0.1": Chain(corpus, type_moves=0.1, **schedule),
    }
    with tempfile.TemporaryDirectory() as folder:
        unpack_release(Path(folder))
        options = {"cwd": folder, "env": os.environ | {"PYTHONPATH": folder}, "text": True}
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen([sys.executable, "-c", RELEASED_CHAIN], **pipes, **options) as released:
            rounds = []
            for _ in range(total):
                print(file=released.stdin, flush=True)
                rounds.append([float(released.stdout.readline()), *(each.time_pass() for each in chains.values())])
    theirs, *ours = np.median(rounds[UNTYPICAL_PASSES:], axis=0)
    report("A pass of the released U-X-T-X-Phon", f"{theirs * 1e3:.0f} ms")
    for name, seconds in zip(chains, ours, strict=True):
        report(f"A pass of {name}", f"{seconds * 1e3:.0f} ms, ×{seconds / theirs:.2f}", "×1" if name == "joint" else "")


def measure_unseen(corpus: Utterances) -> None:
    chain, speech = Chain(corpus), corpus.speech()
    passes, data = [chain.time_pass() for _ in range(2)], chain.data
    segment = partial(
        word_end_chances, learnt_of(chain.state.model), speech, data.strings, speech, chain.learner.longest_word
    )
    seconds = least_cpu_seconds(segment, 2)
    report("Segmenting as much unseen text", f"{seconds / min(passes):.1f} passes")


def measure_growth(corpus: Utterances) -> None:
    chains = [Chain(enlarged(corpus, times), iterations=4) for times in (1, 10)]
    small, large = np.min([[chain.time_pass() for chain in chains] for _ in range(3)], axis=0)
    report("A pass over ten times the corpus", f"×{large / small:.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--passes", type=int, default=12)
    parser.add_argument("--comparison-only", action="store_true")
    options = parser.parse_args()
    corpus = pearl_brent().utterances
    compare(corpus, options.passes)
    if not options.comparison_only:
        measure_unseen(corpus)
        measure_growth(corpus)


if __name__ == "__main__":
    main()
