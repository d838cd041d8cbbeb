"""The vowel learners at their defaults on one core, with compilation left out.

`python benchmarks/vowels.py` runs all of it, and needs the `benchmarks` extra. With `variants`, it runs only
phonotactics, `greedy` and the particle filter.
"""

import sys
import time
from collections.abc import Callable
from unittest.mock import patch

import auxiliary_items
import numpy as np
from measuring import least_cpu_seconds, report, run_for_numbers, timed

from learners.data.sounds import Sounds
from learners.registry import LEARNERS
from learners.sampler import run_chains
from learners.vowels.scores import agreement
from storage.corpora.builtin.english_vowels import vowel_tokens, vowel_words

SIMULATIONS = {"imm": (vowel_tokens, 20_000), "lexical": (vowel_words, 5_000)}
CORPORA = 3
Labeller = Callable[[Sounds], np.ndarray]


def seconds_and_f(fit: Labeller, sample: Sounds) -> tuple[float, float]:
    """Returns the CPU seconds of a fit, and the pairwise F of its labels."""
    seconds, labels = timed(lambda: fit(sample))
    pairwise_f, _, _ = agreement(sample.labels, labels)
    return seconds, pairwise_f


def ours(name: str, **parameters: object) -> Labeller:
    def labels_of(sample: Sounds) -> np.ndarray:
        fit = LEARNERS[name](**parameters).fit(sample, np.random.default_rng(0))
        return fit["assignments"]["category"]

    return labels_of


def scikit_learn(sample: Sounds) -> np.ndarray:
    """Runs scikit-learn's mixture to convergence, and samples its labels as ours are sampled."""
    from sklearn.mixture import BayesianGaussianMixture
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1):
        mixture = BayesianGaussianMixture(
            n_components=20, weight_concentration_prior=10, max_iter=10**5, random_state=0
        )
        chances = mixture.fit(sample.values).predict_proba(sample.values)
    draws = np.random.default_rng(0).random((len(chances), 1))
    return np.count_nonzero(chances.cumsum(axis=1) < draws, axis=1)


def auxiliary(**parameters: int) -> Labeller:
    return lambda sample: auxiliary_items.fit(LEARNERS["lexical"](**parameters), sample, np.random.default_rng(0))


def compare(what: str, name: str, talkers: str, peer: Labeller, warm_up: Labeller, target: str) -> None:
    corpus, size = SIMULATIONS[name]
    samples = [corpus(talkers).draw(key, size) for key in range(CORPORA)]
    for fit in (ours(name, iterations=1), warm_up):
        fit(samples[0].take(np.arange(100)))
    own, own_f = np.mean([seconds_and_f(ours(name), sample) for sample in samples], axis=0)
    other, other_f = np.mean([seconds_and_f(peer, sample) for sample in samples], axis=0)
    report(what, f"{own:.1f} s, {other:.1f} s: {other / own:.1f}×; F {own_f:.3f}, {other_f:.3f}", target)


def sample_for(name: str, times: int = 1, key: int = 0) -> Sounds:
    corpus, size = SIMULATIONS[name]
    return corpus("all").draw(key, size * times)


def gibbs_seconds(name: str, sample: Sounds, **parameters: object) -> tuple[float, float]:
    """Returns those of the fit, and of one of its last passes, which visit every token."""
    ours(name, iterations=1)(sample)
    module = sys.modules[LEARNERS[name].__module__]
    run_pass = module.run_pass
    pass_starts = []

    def noting_its_start(*arguments: object) -> tuple[float, ...]:
        pass_starts.append(time.process_time())
        return run_pass(*arguments)

    with patch.object(module, "run_pass", noting_its_start):
        seconds, _ = timed(lambda: ours(name, **parameters)(sample))
    return seconds, np.diff(pass_starts[-500:]).mean()


def once_seconds(name: str, sample: Sounds, repeats: int, **parameters: object) -> tuple[float, float]:
    """Returns the seconds of a fit that hears each word once, with its tables, and of the hearing alone."""
    learner, rng = LEARNERS[name](**parameters), np.random.default_rng(0)
    data = learner.prepare(sample)
    with patch.object(type(learner), "finish"):
        hearing = least_cpu_seconds(lambda: run_chains(learner, data, rng), repeats)
    return least_cpu_seconds(lambda: learner.fit(sample, rng), repeats), hearing


def variants() -> None:
    samples = [sample_for("lexical", key=key) for key in range(CORPORA)]
    seconds = [[gibbs_seconds("lexical", each, phonotactics=has) for has in (False, True)] for each in samples]
    without, with_them = np.mean(seconds, axis=0)
    fit, settled = with_them / without
    measured = f"{without[0]:.1f} s, {with_them[0]:.1f} s: {fit:.2f}×; a pass {settled:.2f}×"
    report("lexical without and with phonotactics", measured, "1.5×")

    for name in SIMULATIONS:
        sample = sample_for(name)
        gibbs_pass = gibbs_seconds(name, sample)[1] if name == "imm" else seconds[0][0][1]
        fit, hearing = np.divide(once_seconds(name, sample, 10, inference="greedy"), gibbs_pass)
        report(f"{name}: greedy, in settled Gibbs passes", f"{hearing:.1f}; with set-up and tables {fit:.1f}", "5")

        def filter_seconds(particles: int, heard: Sounds, name: str = name) -> float:
            return least_cpu_seconds(lambda: ours(name, inference="particles", particles=particles)(heard), 2)

        base = filter_seconds(100, sample)
        more, longer = filter_seconds(1_000, sample), filter_seconds(100, sample_for(name, 10))
        measured = f"{base:.2f} s; ×{more / base:.1f}, ×{longer / base:.1f}"
        report(f"{name}: 100 particles; ten times those, the tokens", measured, "about ×10")


def main() -> None:
    for talkers in ("all", "men"):
        compare(f"Simulation 1, {talkers}: imm and scikit-learn", "imm", talkers, scikit_learn, scikit_learn, "2×")
    compare(
        "Simulation 3: lexical and 100 auxiliary items",
        "lexical",
        "all",
        auxiliary(),
        auxiliary(iterations=1),
        "7×, 5 s",
    )
    for name in SIMULATIONS:
        usage, seconds = run_for_numbers(sys.executable, __file__, name, 1)
        large_usage, large_seconds = run_for_numbers(sys.executable, __file__, name, 10)
        fit_growth, pass_growth = np.divide(large_seconds, seconds)
        growth = f"fit ×{fit_growth:.1f}, pass ×{pass_growth:.1f}"
        measured = f"{usage.megabytes:.0f} MB; {growth}, {large_usage.megabytes:.0f} MB"
        report(f"{name}: memory; at ten times the tokens", measured, "300 MB; about ×10")
    variants()


if __name__ == "__main__":
    match sys.argv[1:]:
        case []:
            main()
        case ["variants"]:
            variants()
        case [name, times]:
            print(*gibbs_seconds(name, sample_for(name, int(times))))
        case _:
            sys.exit(__doc__)
