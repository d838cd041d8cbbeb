"""Sweeps whose answers are known, because the learner's score is a formula."""

from tests.examples import run

LEARNER = """
import numpy as np
from sweeps import Allomorphs, Learner, Utterances

class Planted(Learner):
    name = "planted"
    takes, item_kind = Utterances, Allomorphs
    item_metrics = {{"level": "A formula"}}

    x: float = 0.0
    y: float = 0.0
    z: float = 0.0
    mode: str = "plain"

    def fit(self, sample, rng):
        return {{}}

    def measure_items(self, sample, fit, items):
        x, y, z, mode, t = self.x, self.y, self.z, self.mode, int(np.log2(len(sample)))
        noise = np.random.default_rng(sample.positions).normal()
        rises = lambda onset: 0.5 + (t - onset) / 16
        levels = dict(zip(["-z", "-d", "-s"], [{formulas}]))
        return [{{"level": levels[item.affixes[0]]}} for item in items]
"""


def planted(folder, *formulas, learner=(), data=(), expect=(), labels="abc", **top):
    """Each formula is an item's level at size 2^t, for t from 1 to 6. `rises(k)` crosses 0.5 at t = k."""
    (folder / "planted.py").write_text(LEARNER.format(formulas=", ".join(formulas)))
    items = dict(zip(labels[: len(formulas)], ["-z", "-d", "-s"], strict=False))
    tables = learner if isinstance(learner, list) else [learner]
    spec = {
        "name": "planted",
        "data": {"corpus": "nursery", "sizes": [2, 4, 8, 16, 32, 64], "replicates": 1} | dict(data),
        "learners": [{"file": str(folder / "planted.py")} | dict(table) for table in tables],
        "items": items,
        "expect": {key: value for key, value in ({"order": list(items)} | dict(expect)).items() if value or value == 0},
    }
    return run(spec | top, folder / "store")


def steps(count, low=0, high=1):
    return {"from": low, "to": high, "steps": count}
