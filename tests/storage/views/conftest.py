import pytest

from tests.examples import run, small_spec

WEIGHED = """
from sweeps import Allomorphs, Learner, Tableaux, Utterances, Weight

class Weighed(Learner):
    name, takes, item_kind = "weighed_{count}", Utterances, Allomorphs
    item_metrics = dict.fromkeys(["ragged", "mixed", "huge", "absent"], "")
    tables = {{"people": {{"user": str}}}}
    {weights}

    def fit(self, sample, rng):
        return {{"people": {{"user": ["a"]}}}}

    def measure_items(self, sample, fit, items):
        first = int(sample.positions[0])
        rival = lambda scale: tuple(scale * (first % 7 - k) for k in range({count}))
        return [
            {{
                "ragged": Tableaux([[rival(1), rival(0.5), rival(-0.1)], None, [], [rival(2)]]),
                "mixed": [0.25, None, Tableaux([[rival(1)]]), Tableaux([None])][first % 4],
                "huge": Tableaux([[rival(1e4), rival(1)], [rival(-1e4)]]),
                "absent": Tableaux([]),
            }}
            for _ in items
        ]
"""


@pytest.fixture(scope="package")
def mixed(tmp_path_factory):
    """Several sweeps and learners, with a front end, and with users' learners that have 0, 1 and 5 weights."""
    folder = tmp_path_factory.mktemp("mixed")
    data = {"fractions": ["1/512", "1/128"], "replicates": 2}
    run(
        small_spec(data, {"w_mono": [-28, -20, -5], "w_terminus": [-5, -1]}, name="grid", seed=[1, 2]), folder / "store"
    )
    run(small_spec(data, {"words": ["gold", "tp"], "w_mono": [-28, -9]}, name="heard"), folder / "store")
    learners = []
    for count in (0, 1, 5):
        weights = "; ".join(f"w{number}: Weight = {number - 1.5}" for number in range(count))
        (file := folder / f"weighed_{count}.py").write_text(WEIGHED.format(count=count, weights=weights))
        learners.append({"file": file} | ({"w0": [-3, 0, 2]} if count else {}))
    spec = small_spec(data | {"replicates": 6}, learners=learners, name="own", expect={"metric": "ragged"})
    return run(spec, folder / "store")
