"""The vowel learners at their defaults on one core, with compilation left out. Needs the `benchmarks` extra."""

import sys
import tempfile
import time

import auxiliary_items
import numpy as np
from measuring import cpu_seconds, report, run

from learners.data.sounds import Sounds
from learners.registry import LEARNERS
from learners.vowels.scores import agreement
from storage.corpora.builtin.english_vowels import vowel_tokens, vowel_words

SIMULATIONS = {"imm": (vowel_tokens, 20_000), "lexical": (vowel_words, 5_000)}
CORPORA = 3


def timed(fit, sample: Sounds) -> tuple[float, float]:
    """CPU seconds, and the pairwise F of the labels that the fit returns."""
    found = []
    return cpu_seconds(lambda: found.append(fit(sample))), agreement(sample.labels, found[0])[0]


def ours(name: str, **parameters: int):
    return lambda sample: LEARNERS[name](**parameters).fit(sample, np.random.default_rng(0))["assignments"]["category"]


def scikit_learn(sample: Sounds) -> np.ndarray:
    """Run to convergence, with its labels sampled as ours are."""
    from sklearn.mixture import BayesianGaussianMixture
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1):
        mixture = BayesianGaussianMixture(
            n_components=20, weight_concentration_prior=10, max_iter=10**5, random_state=0
        )
        chances = mixture.fit(sample.values).predict_proba(sample.values)
    return (chances.cumsum(axis=1) < np.random.default_rng(0).random((len(chances), 1))).sum(axis=1)


def auxiliary(**parameters: int):
    return lambda sample: auxiliary_items.fit(LEARNERS["lexical"](**parameters), sample, np.random.default_rng(0))


def compare(what: str, name: str, talkers: str, peer, warm_up, target: str) -> None:
    corpus, size = SIMULATIONS[name]
    samples = [corpus(talkers).draw(key, size) for key in range(CORPORA)]
    for fit in (ours(name, iterations=1), warm_up):
        fit(samples[0].take(np.arange(100)))
    (own, own_f), (other, other_f) = (np.mean([timed(fit, s) for s in samples], axis=0) for fit in (ours(name), peer))
    report(what, f"{own:.1f} s, {other:.1f} s: {other / own:.1f}×; F {own_f:.3f}, {other_f:.3f}", target)


def fit_alone(name: str, times: int) -> None:
    """Prints the seconds of the fit, and of one of its last passes, which visit every token."""
    corpus, size = SIMULATIONS[name]
    sample = corpus("all").draw(0, size * times)
    ours(name, iterations=1)(sample)
    module, starts = sys.modules[LEARNERS[name].__module__], []
    run_pass = module.run_pass
    module.run_pass = lambda *arguments: starts.append(time.process_time()) or run_pass(*arguments)
    print(timed(ours(name), sample)[0], np.diff(starts[-500:]).mean())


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
        seconds, megabytes = [], []
        for times in (1, 10):
            with tempfile.TemporaryFile("w+") as out:
                megabytes.append(run(sys.executable, __file__, name, times, stdout=out).megabytes)
                out.seek(0)
                seconds.append(np.array(out.read().split(), float))
        fit, a_pass = seconds[1] / seconds[0]
        measured = f"{megabytes[0]:.0f} MB; fit ×{fit:.1f}, pass ×{a_pass:.1f}, {megabytes[1]:.0f} MB"
        report(f"{name}: memory; at ten times the tokens", measured, "300 MB; about ×10")


if __name__ == "__main__":
    fit_alone(sys.argv[1], int(sys.argv[2])) if sys.argv[1:] else main()
