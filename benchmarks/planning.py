"""What the driver needs to plan ten million trials, and to find that a store has them all.

The trials are not computed, which would take hours. The store is given the outcome of each, as a run writes them.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from measuring import SWEEPS, report, run, run_for_numbers

from storage.store.schemas import MEASUREMENTS, OUTCOMES, WHOLE_SAMPLE
from storage.store.writer import Writer
from sweeps.plan.plan import make_plan
from sweeps.spec.spec import load_spec

ROWS_PER_FILE = 500_000
PHONES = "ptkbdgmnsz"
SCORER = """from sweeps import AffixScorer
class Mine(AffixScorer):
    name = "mine"
    stochastic = True
"""


def spec_of(seeds: int, data: str, learner: str, items: int = 3) -> str:
    affixes = [f"-{first}{second}{third}" for first in PHONES for second in PHONES for third in PHONES][:items]
    listed = "\n".join(f'"{affix}" = "{affix}"' for affix in affixes)
    tables = f'[data]\ncorpus = "nursery"\n{data}\n[[learners]]\n{learner}\n[items]\n{listed}'
    return f"seed = {{ from = 1, to = {seeds} }}\n{tables}"


def shapes(trials: int) -> dict[str, str]:
    """A seed has 190 samples of its own at the default sizes."""
    nested = 'scheme = "nested"\nsizes = [10, 100]\nreplicates = 10'
    penalties = f'name = "jpsd"\nd = {{ from = 1, to = 2, steps = {max(trials // 1_900, 2)} }}'
    return {
        "many seeds": spec_of(trials // 190, "", 'name = "affix"'),
        "many seeds, nested": spec_of(trials // 20, nested, 'name = "affix"'),
        "many parameter values": spec_of(10, "", penalties),
        "a user's learner": spec_of(trials // 190, "", 'file = "mine.py"'),
        "1,000 items": spec_of(105, "", 'name = "affix"', items=1_000),
    }


def fill(spec: Path, store: Path) -> None:
    plan = make_plan(load_spec(spec))
    keys, items = np.unique(plan.trials.keys), np.array([WHOLE_SAMPLE, *plan.items], np.uint64)
    np.random.default_rng(0).shuffle(keys)
    constants = {"sweep": plan.spec.name, "learner": plan.learners[0].name, "seconds": 1.0, "estimate": 1.0}
    constants |= {"finished": 0.0, "files": "{}" if plan.codes else None}
    with Writer(store).writing() as writer:
        for part in np.array_split(keys, 1 + len(keys) * len(items) // ROWS_PER_FILE):
            outcomes = pa.Table.from_pylist([constants], OUTCOMES).take(np.zeros(len(part) * len(items), int))
            own = {"trial": part.repeat(len(items)), "item": np.tile(items, len(part))}
            for name, values in (own | {"origin": own["trial"]} if plan.codes else own).items():
                outcomes = outcomes.set_column(OUTCOMES.get_field_index(name), name, pa.array(values))
            writer.add({"outcomes": outcomes, "measurements": MEASUREMENTS.empty_table()})
    print(len(keys))


def measure(name: str, text: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        spec, store = Path(folder, "spec.toml"), Path(folder, "store")
        spec.write_text(text)
        Path(folder, "mine.py").write_text(SCORER)
        planning = run(*SWEEPS, "plan", spec, "--store", store)
        _, (trials,) = run_for_numbers(sys.executable, __file__, "--fill", spec, store)
        first = run(*SWEEPS, "run", spec, "--store", store)  # it records the sweep, and finds its orders
        again = run(*SWEEPS, "run", spec, "--store", store)
    report(f"{trials:,.0f} trials: {name}", "")
    for what, usage, target in [
        ("plan", planning, "2,000 MB"),
        ("run, to record and analyse them", first, "2,000 MB"),
        ("run, with nothing to do", again, "5 µs, 2,000 MB"),
    ]:
        each = usage.seconds / trials * 1e6
        report(f"  {what}", f"{usage.seconds:.1f} s: {each:.1f} µs a trial, {usage.megabytes:,.0f} MB", target)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=10_000_000)
    parser.add_argument("--only", default="", help="a part of the name of the shapes to time")
    parser.add_argument("--fill", nargs=2, type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.fill:
        fill(*options.fill)
        return
    for name, text in shapes(options.trials).items():
        if options.only in name:
            measure(name, text)


if __name__ == "__main__":
    main()
