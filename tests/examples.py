"""Small inputs and short cuts for tests."""

import contextlib
import io
import subprocess
import sys
import time
from typing import NamedTuple
from unittest.mock import patch

import pytest

import sweeps
from storage.corpora.readers.transcripts import Notation, transcribe
from sweeps.cli import main

ITEMS = {"-z/-s": ["-z", "-s"], "-ing": "-ɪŋ", "-d/-t": ["-d", "-t"]}
VIEWS = ("settings", "scores", "curves", "onsets", "orders")
SMALL_TOML = """
[data]
corpus = "nursery"
fractions = ["1/256", "1/32", "1/8"]
replicates = 3

[[learners]]
name = "affix"
w_mono = [-28, -20]

[items]
"-z/-s" = ["-z", "-s"]
"-ing" = "-ɪŋ"

[expect]
order = ["-z/-s", "-ing"]
"""


def utterances(*lines, vowels="aeiou"):
    """Utterances from lines such as "the dog|s", a letter a phone."""
    notation = Notation(suffix_mark="|")
    return transcribe(map(str.split, lines), notation.word_reader(), vowels, "example").utterances


def spelt(sample):
    words = [sample.alphabet.spell(sample.words.row(word)) for word in range(sample.offsets[-1])]
    return [" ".join(words[start:end]) for start, end in zip(sample.offsets, sample.offsets[1:], strict=False)]


def small_spec(data=(), learner=(), expect=(), **top):
    return {
        "name": "small",
        "data": {"corpus": "nursery", "fractions": ["1/256", "1/32", "1/8"], "replicates": 3} | dict(data),
        "learners": [{"name": "affix"} | dict(learner)],
        "items": ITEMS,
        "expect": {"order": list(ITEMS)} | dict(expect),
    } | top


def run(spec, store, **options):
    return sweeps.run(spec, store, inline=True, **options)


def value(results, query):
    (row,) = results.sql(query).fetchall()
    return row[0] if len(row) == 1 else row


def snapshot(results, views=VIEWS):
    return {view: results.sql(f"FROM {view} ORDER BY ALL").fetchall() for view in views}


def fit_count(results):
    return value(results, "SELECT count(*) FROM stored.outcomes WHERE item = 0")


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def write_files(folder, texts):
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


class Ended(NamedTuple):
    status: int
    out: str
    err: str


def command(*arguments):
    """The `sweeps` command, in this process."""
    out, err = io.TextIOWrapper(io.BytesIO()), io.TextIOWrapper(io.BytesIO())
    with (
        patch.object(sys, "argv", ["sweeps", *map(str, arguments)]),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
        pytest.raises(SystemExit) as ended,
    ):
        main()
    return Ended(ended.value.code, *((stream.seek(0), stream.read())[1] for stream in (out, err)))


def start(*arguments, prefix=(), **options):
    """The `sweeps` command, in a process of its own."""
    line = [*prefix, sys.executable, "-P", "-m", "sweeps", *map(str, arguments)]
    return subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, encoding="utf-8", **options)


def finish(process, timeout=180):
    try:
        out, err = process.communicate(timeout=timeout)
    finally:
        process.kill()
    return Ended(process.returncode, out, err)


def wait_until(condition, timeout=90):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result
