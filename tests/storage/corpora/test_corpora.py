import functools
import hashlib
import http.server
import threading
import unicodedata
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from learners.errors import InputError
from storage.corpora import downloads
from storage.corpora.builtin.nursery import Entry, inflect, nursery, word_classes
from storage.corpora.catalogue import load_corpus
from storage.corpora.reading import Reading
from storage.keys import key_of
from tests.examples import spelt

CLEAN = "ðə kɪti\nlʊk æt ðə dɔg|z\nnõ\n"


def load(tmp_path, content, **notation):
    (tmp_path / "corpus.txt").write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_corpus("corpus.txt", tmp_path, Reading(**notation))


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", " \n\n").replace(" ", "\t "),
        CLEAN.rstrip(),
        unicodedata.normalize("NFD", CLEAN),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, text):
    assert load(tmp_path, text).key == load(tmp_path, CLEAN).key


def test_every_reading_option_changes_the_key(tmp_path):
    options = [{}, {"suffix_mark": "|"}, {"vowels": ("i",)}, {"phones": ("ðə",)}]
    assert len({load(tmp_path, CLEAN, **each).key for each in options}) == len(options)


def test_a_phone_keeps_its_marks_and_ties(tmp_path):
    corpus = load(tmp_path, "t͡ʃiːn̩ aɪAa", phones=("aɪ",))
    assert set(corpus.data.alphabet.symbols) == {"t͡ʃ", "iː", "n̩", "aɪ", "A", "a"}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\n \n", "no utterance"),
        ("é".encode("latin-1"), "UTF-8"),
        ("a".encode("utf-16-le"), "UTF-8"),
        ("a\nb|", "line 2"),
    ],
)
def test_an_unreadable_corpus_names_the_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, content, suffix_mark="|")


def test_nursery_is_zipfian_marked_and_unchanging():
    data = nursery().utterances
    counts = np.sort(list(Counter(word for line in spelt(data) for word in line.split()).values()))[::-1]
    slope = np.polyfit(np.log(np.arange(1, 501)), np.log(counts[:500]), 1)[0]
    assert 900 < sum(map(len, word_classes().values())) < 1_200
    assert -1.4 < slope < -0.8
    assert {data.alphabet.spell(suffix) for suffix in data.marked_suffixes} == {"z", "s", "ɪz", "ɪŋ", "d", "t", "ɪd"}
    assert key_of(data) == key_of(nursery().utterances)


@pytest.mark.parametrize(
    ("stem", "forms"),
    [("kɪs", "kɪs|ɪz kɪs|t"), ("pæt", "pæt|s pæt|ɪd"), ("hʌg", "hʌg|z hʌg|d"), ("tʃendʒ", "tʃendʒ|ɪz tʃendʒ|d")],
)
def test_nursery_inflects_by_the_regular_rules(stem, forms):
    assert [inflect(Entry("", stem), inflection) for inflection in ("s", "past")] == forms.split()


@pytest.mark.parametrize(
    ("name", "utterances", "tokens"), [("pearl-brent", 28_391, 96_732), ("Bernstein-Ratner", 9_790, 33_399)]
)
def test_published_corpora_have_their_published_sizes(real_data, name, utterances, tokens):
    data = load_corpus(name, Path(), Reading()).data
    assert (len(data), data.offsets[-1]) == (utterances, tokens)


class TestDownload:
    CONTENT = b"ba bi\n"
    FILE = downloads.PublishedFile("words.txt", hashlib.sha256(CONTENT).hexdigest())

    @pytest.fixture
    def server(self, tmp_path, monkeypatch):
        (tmp_path / "words.txt").write_bytes(self.CONTENT)
        handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
        with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
            threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
            monkeypatch.setattr(downloads, "HOST", f"http://127.0.0.1:{server.server_port}/")
            monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
            monkeypatch.setenv("no_proxy", "127.0.0.1")
            monkeypatch.delenv("SWEEPS_DATA", raising=False)
            yield server
            server.shutdown()

    def test_happens_once(self, server, tmp_path):
        assert self.FILE.fetch().read_bytes() == self.CONTENT
        (tmp_path / "words.txt").unlink()
        assert self.FILE.fetch().read_bytes() == self.CONTENT

    def test_refuses_a_wrong_checksum(self, server, tmp_path):
        (tmp_path / "words.txt").write_bytes(b"other")
        with pytest.raises(InputError, match="checksum"):
            self.FILE.fetch()
        assert not list((tmp_path / "cache").rglob("*.txt"))

    def test_says_which_file_to_put_where_when_offline(self, server, tmp_path):
        server.shutdown()
        server.server_close()
        with pytest.raises(InputError, match=f"Save http.*words.txt as {tmp_path}/cache/.*words.txt.*SWEEPS_DATA"):
            self.FILE.fetch()

    def test_looks_in_the_data_folder_first_and_checks_it(self, server, tmp_path, monkeypatch):
        monkeypatch.setenv("SWEEPS_DATA", str(tmp_path))
        assert self.FILE.fetch() == tmp_path / "words.txt"
        (tmp_path / "words.txt").write_bytes(b"other")
        with pytest.raises(InputError, match="not the published file"):
            self.FILE.fetch()
