import pytest

from storage.store.reader import Store
from tests.examples import run, snapshot, start, value, wait_until

# On a worker it notes its process, takes its time, and does harm while the harm's file exists.
LEARNER = """
import ctypes, os, signal, time
from pathlib import Path
from sweeps import AffixScorer
from endings import count_endings

class Unlucky(AffixScorer):
    name = "unlucky"
    stochastic = True
    number: int = 0

    def fit(self, sample, rng):
        if "RAY_RAYLET_PID" in os.environ:
            signals = Path({folder!r})
            (signals / f"worker-{{os.getpid()}}").touch()
            time.sleep(0.3 if (signals / "slow").exists() else 0)
            if (signals / "harm").exists() and len(sample) == 20:
                if self.number == 1:
                    ctypes.string_at(0)
                if self.number == 2:
                    time.sleep(1e6)
                if self.number == 3:
                    os.kill(os.getpid(), signal.SIGKILL)  # as the kernel does when memory runs out
            if (signals / "greed").exists() and len(sample) == 20 and self.number == 4:
                hoard = b"x" * 3_000_000_000
                time.sleep(60)
        return super().fit(sample, rng)

    def score(self, words, affix, is_suffix):
        return count_endings(words, affix) / (float(Path(__file__).with_name('offset').read_text()) + self.number)
"""
HELPER = "def count_endings(words, affix): return sum(word[-1:] == affix for word in words)"
SPEC = """
name = "unlucky"
[data]
corpus = "corpus.txt"
sizes = [5, 20, 60]
replicates = 1
[[learners]]
file = "unlucky.py"
number = { from = 0, to = 19 }
timeout = 4
[items]
z = "-z"
d = "-d"
"""
TRIALS = 60


class Case:
    """A user's folder with a spec, a learner and a corpus, and a way to steer the learner from outside."""

    def __init__(self, folder):
        self.folder, self.signals = folder / "own", folder / "signals"
        self.spec, self.store = self.folder / "spec.toml", self.folder / "store"
        self.folder.mkdir()
        self.signals.mkdir()
        (self.folder / "unlucky.py").write_text(LEARNER.format(folder=str(self.signals)))
        (self.folder / "endings.py").write_text(HELPER)
        (self.folder / "offset").write_text("1")
        (self.folder / "corpus.txt").write_text("".join(f"a{'b' * (n % 9)}z o{'g' * (n % 7)}d\n" for n in range(80)))
        self.spec.write_text(SPEC)
        self.undisturbed = snapshot(run(self.spec, folder / "undisturbed"))
        self.started = []

    def lengthen(self):
        self.spec.write_text(SPEC.replace("replicates = 1", "replicates = 16").replace("to = 19", "to = 29"))
        self.undisturbed = snapshot(run(self.spec, self.folder.parent / "undisturbed"))

    def signal(self, name, is_on=True):
        (self.signals / name).touch() if is_on else (self.signals / name).unlink()

    def workers(self):
        return [int(path.name.partition("-")[2]) for path in self.signals.glob("worker-*")]

    def start(self, *options, nodes=None, **process_options):
        on_cluster = {"env": nodes.environment} if nodes else {}
        line = ["run", self.spec, "--store", self.store, *(("--address", nodes.address) if nodes else ()), *options]
        self.started.append(start(*line, **on_cluster | process_options))
        return self.started[-1]

    def start_slowly(self, *options, **more):
        """Returns once some results are stored."""
        self.signal("slow")
        process = self.start(*options, **more)
        wait_until(lambda: process.poll() is not None or self.has_results())
        assert process.poll() is None, process.stderr.read()
        return process

    def has_results(self):
        return (self.store / "manifest.json").exists() and Store(self.store).manifest.segments

    def assert_resumes(self):
        results = run(self.spec, self.store, retry_failed=True)
        assert snapshot(results) == self.undisturbed
        fits = "SELECT count(*), count(DISTINCT trial) FROM stored.outcomes WHERE item = 0 AND error IS NULL"
        assert len(set(value(results, fits))) == 1  # none was stored twice


@pytest.fixture
def case(tmp_path):
    yield (made := Case(tmp_path))
    for process in made.started:
        process.kill()
