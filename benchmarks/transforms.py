"""What each transform costs, beside an affix trial in the same run.

A transform is applied once to the whole corpus for each seed, or once in all if it draws nothing. It is set against
the trial on the whole corpus, and against the trials of one seed at the default sizes, which all share it.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
from measuring import least_cpu_seconds, report

from learners.transforms.acoustics import Normalisation, Scale
from learners.transforms.noise import BoundaryNoise, PhoneNoise
from learners.transforms.rules import Rules, VariableRules
from learners.transforms.syllables import Syllables
from storage.corpora.catalogue import load_corpus
from storage.corpora.reading import Reading
from storage.corpora.sampling import as_samples
from storage.store.encoding import encoded_segment
from storage.store.schemas import WHOLE_SAMPLE
from sweeps.engine.worker.trials import Recipe, Shared, Unit, run_units
from sweeps.plan.plan import make_plan
from sweeps.spec.spec import load_spec

FLAPPING = ("{t d} -> ɾ / V (r) _ V",)
CONFUSIONS = tuple((one, other, 1.0) for group in ("ptk", "bdg", "mn", "iɪeɛ") for one in group for other in group)
OF_SPEECH = {
    "noise = 0.05": PhoneNoise(rate=0.05),
    "noise = 0.05, with confusions": PhoneNoise(rate=0.05, confusions=CONFUSIONS),
    "noise = 0.5": PhoneNoise(rate=0.5),
    "boundary_noise = 0.1": BoundaryNoise(rate=0.1),
    "flapping": Rules(rules=FLAPPING),
    "flapping, with rule_rate = 0.5": VariableRules(rules=FLAPPING, rate=0.5),
    "a deletion": Rules(rules=("{t d} -> ∅ / C _ # C",)),
    "syllable": Syllables(),
    "resyllabified": Syllables(crosses_words=True),
}
OF_SOUNDS = {"bark": Scale(scale="bark"), "lobanov": Normalisation(method="lobanov")}


def trial_seconds() -> tuple[float, float]:
    """Of the trial on the whole corpus, and of all those of one seed: from the draw to the bytes of their files."""
    plan = make_plan(load_spec("suffix-order"))
    (panel,), (model,) = plan.trials.panels, plan.models
    shared = Shared("", "", {panel.population.key: panel.population}, {}, plan.items, {}, False)
    recipes = (Recipe(model.learner.name, model.stages[0].values, None),)
    units = [
        Unit(key, key, key, sample, 1, (), recipes, 0, 0, [WHOLE_SAMPLE, *plan.items])
        for key, sample in enumerate(as_samples(plan.trials.samples))
    ]

    def run(units: list[Unit]) -> None:
        list(encoded_segment(run_units(shared, units).tables))

    return least_cpu_seconds(lambda: run(units[-1:]), 15), least_cpu_seconds(lambda: run(units), 3)


def main() -> None:
    whole, of_a_seed = trial_seconds()
    report("An affix trial on all of Pearl-Brent", f"{whole * 1e3:.1f} ms")
    report("The 191 trials of one seed", f"{of_a_seed * 1e3:.0f} ms")
    speech, vowels = (load_corpus(name, Path(), Reading()) for name in ("pearl-brent", "hillenbrand"))
    larger = speech.data.take(np.tile(np.arange(len(speech.data)), 10))
    for title, transform in (OF_SPEECH | OF_SOUNDS).items():
        data = speech.data if title in OF_SPEECH else replace(vowels.data, **vowels.marks)
        seconds = least_cpu_seconds(lambda t=transform, d=data: t.transform(d, np.random.default_rng(1)), 15)
        shares = (
            f"{seconds * 1e3:.2f} ms, {seconds / whole:.3f} of the one trial, {seconds / of_a_seed:.4f} of a seed's"
        )
        if title in OF_SPEECH:
            tenfold = least_cpu_seconds(lambda t=transform: t.transform(larger, np.random.default_rng(1)), 3)
            shares += f", ×{tenfold / seconds:.1f} on ten times the corpus"
        report(title, f"{shares}  ", "0.1")


if __name__ == "__main__":
    main()
