"""What the findings cost a million settings, and what a user's own cues do. Needs Pearl-Brent and two cores."""

import shutil
import tempfile
from pathlib import Path

from measuring import SWEEPS, Usage, report, run

from sweeps.studies import STUDIES

ROUNDS = 3
GRID = """
[data]
corpus = "pearl-brent"
[[learners]]
{learner}
w_mono = {{ from = -56, to = 0, steps = {steps} }}
w_terminus = {{ from = -10, to = 0, steps = 100 }}
w_reliability = {{ from = -26, to = 0, steps = 100 }}
"""
CUES = """
import math
from sweeps import AffixFeatures, Weight

class Cues(AffixFeatures):
    name = "cues"
    w_mono: Weight = -28
    w_terminus: Weight = -5
    w_reliability: Weight = -13

    def features(self, words, affix, is_suffix):
        size = len(affix)
        stems = [word[:-size] if is_suffix else word[size:] for word in words
                 if (word[-size:] if is_suffix else word[:size]) == affix]
        if stems:
            terminus, reliability = len(stems) / len(words), sum(stem in words for stem in stems) / len(stems)
            return {"w_mono": 1, "w_terminus": math.log(terminus) - 1, "w_reliability": reliability - 1}
"""


def main() -> None:
    study = STUDIES["suffix-robustness"]
    with_findings = study[study.index("[items]") : study.index("reference =")] + study[study.index("findings = [") :]
    without = with_findings[: with_findings.index("findings = [")]
    with tempfile.TemporaryDirectory() as name:
        spec, store = Path(name, "weights.toml"), Path(name, "store")
        Path(name, "cues.py").write_text(CUES, encoding="utf-8")

        def sweep(rest: str, learner: str = 'name = "affix"', steps: int = 100) -> Usage:
            shutil.rmtree(store, ignore_errors=True)
            spec.write_text(GRID.format(learner=learner, steps=steps) + rest, encoding="utf-8")
            return run(*SWEEPS, "run", spec, "--store", store, "--cpus", 2)

        sweep(with_findings, steps=2)  # fills the cache of compiled code
        rounds = [(sweep(without).seconds, sweep(with_findings).seconds) for _ in range(ROUNDS)]
        plain, judged = map(min, zip(*rounds, strict=True))
        report("1,000,000 settings, 12 items", f"{plain:.1f} s")
        report("  with ten findings", f"{judged:.1f} s: {judged / plain:.2f}×", "1.25×")
        compared = run(*SWEEPS, "compare", "--store", store)
        report("  compare", f"{compared.seconds:.1f} s, {compared.megabytes:,.0f} MB")
        own = sweep(with_findings, learner='file = "cues.py"')
        report("  the same cues as AffixFeatures", f"{own.seconds:.1f} s", "seconds")


if __name__ == "__main__":
    main()
