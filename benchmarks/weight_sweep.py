"""Weight sweeps from the command to a verdict, against bare_weight_sweep.py. Needs Pearl-Brent and two cores."""

import shutil
import tempfile
from pathlib import Path

from measuring import SWEEPS, Usage, baseline_seconds, report, run

SPEC = """
[data]
corpus = "pearl-brent"
[[learners]]
name = "affix"
w_mono = {{ from = -49.5, to = 0, steps = {steps} }}
w_terminus = {{ from = -9.75, to = 0, steps = 40 }}
w_reliability = {{ from = -24, to = 0, steps = 25 }}
[items]
z = "-z"
s = "-s"
ing = "-ɪŋ"
d = "-d"
t = "-t"
i = "-i"
sh = "-ʃ"
[expect]
order = ["z", "ing", "d"]
metric = "score"
findings = [{{ months = 6, item = "z", detected = true }}, {{ months = 8, item = "d", detected = false }}]
"""


def megabytes(path: Path) -> float:
    return sum(file.stat().st_size for file in [path, *path.rglob("*")] if file.is_file()) / 1e6


def main() -> None:
    baseline = min(baseline_seconds() for _ in range(3))
    report("bare_weight_sweep.py, best of 3", f"{baseline:.1f} s")

    def compare(what: str, usage: Usage, target: str) -> None:
        report(what, f"{usage.seconds:.1f} s: {usage.seconds / baseline:.2f}×, {usage.megabytes:,.0f} MB", target)

    with tempfile.TemporaryDirectory() as name:
        spec, store, page = Path(name, "weights.toml"), Path(name, "store"), Path(name, "report.html")
        sweep = [*SWEEPS, "run", spec, "--store", store, "--cpus", 2]
        for steps in (2, 100):  # the first fills the cache of compiled code
            shutil.rmtree(store, ignore_errors=True)
            spec.write_text(SPEC.format(steps=steps), encoding="utf-8")
            usage = run(*sweep)
        compare("100,000 settings", usage, "2×, 1,000 MB")
        report("  the store", f"{megabytes(store):.1f} MB", "100 MB")
        report("  running again", f"{run(*sweep).seconds:.1f} s", "3 s")
        compare("  robustness", run(*SWEEPS, "robustness", "--store", store), "3×, 2,000 MB")
        compare("  report", run(*SWEEPS, "report", "--store", store, "--output", page), "3×, 2,000 MB")
        report("  the page", f"{megabytes(page):.1f} MB", "10 MB")

        shutil.rmtree(store)
        spec.write_text(SPEC.format(steps=1_000), encoding="utf-8")
        compare("1,000,000 settings", run(*sweep), "4×, 2,000 MB")
        report("  the store", f"{megabytes(store):.1f} MB")
        query = run(*SWEEPS, "sql", "SELECT verdict, count(*) FROM orders GROUP BY 1", "--store", store)
        report("  a verdict query, with the command's start", f"{query.seconds:.1f} s", "2 s")


if __name__ == "__main__":
    main()
