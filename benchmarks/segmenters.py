"""Our segmenters against py-cfg and wordseg on one core, with compilation left out. Needs Pearl-Brent."""

import argparse
import re
import sys
import tempfile
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from measuring import least_cpu_seconds, report, run, run_for_numbers, timed

from learners.data.utterances import Utterances
from learners.registry import LEARNERS
from learners.segmenters.adaptor.chart import LONGEST_UNIT, Text
from learners.segmenters.adaptor.grammars import GRAMMARS, numbered
from learners.segmenters.adaptor.sampler import Parser, new_parser
from learners.segmenters.scores import word_scores
from learners.segmenters.substrings import substrings
from storage.corpora.builtin.childes import pearl_brent

PY_CFG_OPTIONS = ["-E", "-a", 0.0001, "-b", 10000, "-e", 1, "-f", 1, "-g", 100, "-h", 0.01, "-R", -1]
WHOLE_FITS = {
    "jpsd": {},
    "puddle": {"folds": 5},
    "tp": {},
    **{grammar: {"grammar": grammar, "iterations": 4} for grammar in GRAMMARS},
}
TIME_WORDSEG = """
import sys, time
sys.path.insert(0, sys.argv[1])
from wordseg.algos import puddle
lines = open(sys.argv[2]).read().splitlines()
started = time.process_time()
list(puddle.segment(lines, nfolds=int(sys.argv[3])))
print(time.process_time() - started)
"""


class ChainResult(NamedTuple):
    seconds_a_pass: float
    log_probability: float  # after the last pass
    segmentation: Utterances


def sampler_of(grammar: str, sample: Utterances, seed: int) -> Parser:
    speech = sample.speech()
    strings, count = substrings(speech, LONGEST_UNIT)
    text = Text(speech.phones, speech.offsets, strings)
    rules = numbered(GRAMMARS[grammar], speech.is_vowel)
    return new_parser(rules, text, count, len(sample), np.random.default_rng(seed))


def run_passes(sampler: Parser, passes: int) -> tuple[float, float]:
    """Returns the CPU seconds of a pass, and the last log probability."""
    seconds, trace = timed(lambda: [sampler.run_pass()[0] for _ in range(passes)])
    return seconds / passes, trace[-1]


def write_phones(sample: Utterances, path: Path) -> None:
    speech = sample.speech()
    with path.open("w") as out:
        for start, end in pairwise(speech.offsets):
            print(*(f"p{phone:02}" for phone in speech.phones[start:end]), file=out)


def py_cfg_rules(grammar: str, is_vowel: np.ndarray) -> str:
    """Writes a grammar for py-cfg. A leading "1 1" is a pseudo-count of 1 on a symbol that is not adapted."""
    lines = []
    for name, expansion in reversed(GRAMMARS[grammar].items()):
        if expansion is None:
            members = [p for p, vowel in enumerate(is_vowel) if name == "Phone" or vowel == (name == "Vowel")]
            lines += [f"1 1 {name} --> p{phone:02}" for phone in members]
        elif isinstance(expansion, str):
            lines.append(f"{name} --> {expansion}")
        else:
            lines += [f"1 1 {name} --> {child} {state or ''}" for child, state in expansion]
    return "\n".join(lines) + "\n"


def py_cfg(program: str, grammar: str, sample: Utterances, passes: int, seed: int) -> ChainResult:
    with tempfile.TemporaryDirectory() as name:
        rules, phones, trace, parses = (Path(name, file) for file in ("rules", "phones", "trace", "parses"))
        rules.write_text(py_cfg_rules(grammar, sample.speech().is_vowel))
        write_phones(sample, phones)
        with phones.open() as given:
            options = ["-n", passes, "-r", seed + 1, "-F", trace, "-A", parses]
            usage = run(program, rules, *PY_CFG_OPTIONS, *options, stdin=given)
        last = [line for line in trace.read_text().splitlines() if line[:1].isdigit()][-1]
        words = parses.read_text().split("(Word#")[1:]
        ends = np.zeros(sample.volume, bool)
        ends[np.cumsum([len(re.findall(r" p\d", word)) for word in words]) - 1] = True
    return ChainResult(usage.cpu_seconds / passes, -float(last.split()[4]), sample.cut(ends))


def compare_grammars(corpus: Utterances, options: argparse.Namespace) -> None:
    speech = corpus.speech()
    has_vowel = np.logical_or.reduceat(speech.is_vowel[speech.phones], speech.offsets[:-1])
    sample = corpus.take(np.flatnonzero(has_vowel[: len(corpus) // options.part]))  # py-cfg stops at no parse
    sampler_of("U-T-Phon", sample, 0).run_pass()
    for grammar in options.grammars:
        ours, theirs = [], []
        for seed in range(options.seeds):
            sampler = sampler_of(grammar, sample, seed)
            seconds, log_probability = run_passes(sampler, options.passes)
            ours.append(ChainResult(seconds, log_probability, sample.cut(sampler.word_ends())))
            theirs.append(py_cfg(options.py_cfg, grammar, sample, options.passes, seed))
        own = np.mean([chain.seconds_a_pass for chain in ours])
        peer = np.mean([chain.seconds_a_pass for chain in theirs])
        report(f"{grammar}: ms a pass, ours and py-cfg", f"{own * 1e3:.1f}, {peer * 1e3:.0f}: {peer / own:.0f}×", "20×")
        report_quality("ours", ours, sample)
        report_quality("py-cfg", theirs, sample)


def report_quality(who: str, chains: list[ChainResult], gold: Utterances) -> None:
    scores = [word_scores(gold, chain.segmentation) for chain in chains]
    token_f = np.mean([each["token_f"] for each in scores])
    affix_f = np.mean([each["affix_f"] for each in scores])
    probabilities = " ".join(f"{chain.log_probability:.0f}" for chain in chains)
    report(f"  {who}: log probabilities; token and affix F", f"{probabilities}; {token_f:.3f} {affix_f:.3f}")


def compare_puddle(corpus: Utterances, wordseg: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        phones = Path(folder, "phones")
        write_phones(corpus, phones)
        for folds in (1, 5):
            _, (peer,) = run_for_numbers(sys.executable, "-c", TIME_WORDSEG, wordseg, phones, folds)
            own = seconds_to_segment(corpus, "puddle", folds=folds)
            report(f"PUDDLE, {folds} folds: s, ours and wordseg", f"{own:.3f}, {peer:.2f}: {peer / own:.0f}×", "20×")


def seconds_to_segment(corpus: Utterances, name: str, repeats: int = 3, **parameters: object) -> float:
    learner = LEARNERS["adaptor" if name in GRAMMARS else name](**parameters)
    return least_cpu_seconds(lambda: learner.segment(corpus.speech(), None, np.random.default_rng(0)), repeats)


def enlarged(corpus: Utterances, times: int) -> Utterances:
    """Adds copies of the corpus with its words shuffled, since mere repeats would add no new strings."""
    if times == 1:
        return corpus
    rng = np.random.default_rng(0)
    big = corpus.take(np.tile(np.arange(len(corpus)), times))
    tokens = len(corpus.words.lengths)
    order = np.concatenate([np.arange(tokens), *(rng.permutation(tokens) for _ in range(times - 1))])
    return Utterances(corpus.alphabet, corpus.words.take(order), big.offsets, np.arange(len(big)))


def fit_alone(corpus: Utterances, name: str, times: int) -> None:
    """Prints the seconds of a pass, of a JPSD iteration, or else of the fit."""
    parameters = WHOLE_FITS[name]
    corpus = enlarged(corpus, times)
    seconds_to_segment(corpus.take(np.arange(20)), name, 1, **parameters)
    if name in GRAMMARS:
        sampler = sampler_of(name, corpus, 0)
        run_passes(sampler, 3)  # the first passes are not typical
        seconds, _ = run_passes(sampler, 3)
        print(seconds)
    elif name == "jpsd":
        seconds, fit = timed(lambda: LEARNERS[name]().fit(corpus, np.random.default_rng(0)))
        print(seconds / fit["traces"]["iteration"][-1])
    else:
        print(seconds_to_segment(corpus, name, **parameters))


def measure_growth(corpus: Utterances) -> None:
    for name, parameters in WHOLE_FITS.items():
        seconds_to_segment(corpus.take(np.arange(20)), name, 1, **parameters)  # fills the cache of compiled code
        usage, (seconds,) = run_for_numbers(sys.executable, __file__, "--alone", name, 1)
        large_usage, (large_seconds,) = run_for_numbers(sys.executable, __file__, "--alone", name, 10)
        growth = f"time ×{large_seconds / seconds:.1f}, memory ×{large_usage.megabytes / usage.megabytes:.1f}"
        measured = f"{seconds * 1e3:.0f} ms, {usage.megabytes:.0f} MB; {growth}"
        report(f"{name}: a pass on the whole corpus; at ten times", measured, "500 MB; ×10")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--py-cfg", help="the path of py-cfg, wordseg's `ag` program")
    parser.add_argument("--wordseg", help="the folder that holds the wordseg package")
    parser.add_argument("--grammars", nargs="*", default=list(GRAMMARS))
    parser.add_argument("--part", type=int, default=16, help="compare on the first 1/PART of the corpus")
    parser.add_argument("--passes", type=int, default=50)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--peers-only", action="store_true")
    parser.add_argument("--alone", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    corpus = pearl_brent().utterances
    if options.alone:
        fit_alone(corpus, options.alone[0], int(options.alone[1]))
        return
    if options.py_cfg:
        compare_grammars(corpus, options)
    if options.wordseg:
        compare_puddle(corpus, options.wordseg)
    if not options.peers_only:
        for d in (1.55, 1.64):
            report(f"JPSD, d = {d}: CPU s for the whole corpus", f"{seconds_to_segment(corpus, 'jpsd', d=d):.2f}", "~1")
        measure_growth(corpus)


if __name__ == "__main__":
    main()
