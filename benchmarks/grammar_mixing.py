"""An Adaptor Grammar's log probability against CPU time, with and without type moves. Needs Pearl-Brent."""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from measuring import ROOT, report, run_for_numbers, unpack_release

from learners.data.utterances import Utterances
from learners.segmenters.adaptor.learner import AdaptorGrammar
from learners.segmenters.scores import word_scores
from storage.corpora.builtin.childes import pearl_brent

BEFORE = "21bfc21"  # the last commit without type moves
MOST_PASSES = 100_000


def climb(learner: AdaptorGrammar, sample: Utterances, seconds: list[float], seed: int) -> list[float]:
    """The log probability at each of these CPU times, and then word F. It must also work with the code of BEFORE."""
    data, rng = learner.prepare(sample.speech()), np.random.default_rng(seed)
    state, reached, number = learner.init(data, rng), [], 0
    started = time.process_time()
    for limit in seconds:
        while not number or time.process_time() - started < limit:
            state = learner.step(data, state, number, rng)
            number += 1
        reached.append(state.traces[0, number - 1])
    state = learner.step(data._replace(decoded_passes=frozenset([number])), state, number, rng)
    ends = np.unpackbits(state.samples[-1], count=sample.volume).astype(bool)
    return [*reached, word_scores(sample, sample.cut(ends))["token_f"]]


def print_chains(parameters: dict[str, object], options: argparse.Namespace) -> None:
    corpus, learner = pearl_brent().utterances, AdaptorGrammar(**parameters, iterations=MOST_PASSES)
    climb(learner, corpus.take(np.arange(200)), [0, 0.01], 0)  # compiles
    for seed in range(options.seeds):
        print(*climb(learner, corpus.take(np.arange(len(corpus) // options.part)), options.seconds, seed))


def compare(grammar: str, before: Path, options: argparse.Namespace) -> None:
    variants = {"before": (before, {})}
    variants |= {f"type_moves = {rate:g}": (ROOT, {"type_moves": rate}) for rate in options.type_moves}
    for label, (code, parameters) in variants.items():
        shared = ["--part", options.part, "--seeds", options.seeds, "--seconds", *options.seconds]
        alone = json.dumps({"grammar": grammar, **parameters})
        _, numbers = run_for_numbers("env", f"PYTHONPATH={code}", sys.executable, __file__, *shared, "--alone", alone)
        *reached, token_f = np.reshape(numbers, (options.seeds, -1)).mean(axis=0)
        report(f"{grammar}, {label}", " ".join(f"{value:,.0f}" for value in reached) + f"; {token_f:.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--grammars", nargs="*", default=["U-T-Phon", "U-X-T-X-Phon", "U-X-T-X-X-Phon", "phonotactic"])
    parser.add_argument("--type-moves", nargs="*", type=float, default=[0, 0.1])
    parser.add_argument("--seconds", nargs="*", type=float, default=[1, 3, 10], help="the CPU times, in rising order")
    parser.add_argument("--part", type=int, default=1, help="run on the first 1/PART of the corpus")
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--alone", type=json.loads, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.alone:
        print_chains(options.alone, options)
        return
    report("Means over the chains", f"log probability at {options.seconds} s; word F")
    with tempfile.TemporaryDirectory() as folder:
        before = unpack_release(Path(folder), BEFORE)
        for grammar in options.grammars:
            compare(grammar, before, options)


if __name__ == "__main__":
    main()
