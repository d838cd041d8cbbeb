"""Loading a million utterances, from the command to the printed account. Needs Pearl-Brent and the CMU dictionary."""

import tempfile
from pathlib import Path

import numpy as np
from measuring import SWEEPS, report, run

from storage.corpora.builtin.childes import pearl_brent
from storage.corpora.readers.notations.dictionary_files import cmu_entries

UTTERANCES = 1_000_000
CHAT_FILES = 1_000
CHAT_HEADER = "@UTF8\n@Begin\n@Languages:\teng\n@Participants:\tMOT Mother\n@ID:\teng|x|MOT|||||Mother|||\n"


def main() -> None:
    rng, corpus = np.random.default_rng(0), pearl_brent().utterances
    lengths = rng.choice(np.diff(corpus.offsets), UTTERANCES)
    tokens = rng.integers(corpus.offsets[-1], size=lengths.sum())
    words = [word for utterance in corpus.spelt() for word in utterance]
    # English words in the same Zipfian proportions.
    english = dict(zip(set(words), (word for word in cmu_entries() if word.isalpha()), strict=False))

    def lines(spell) -> list[str]:
        spelt, ends = np.array([spell(word) for word in words], object)[tokens].tolist(), lengths.cumsum().tolist()
        return [" ".join(spelt[end - length : end]) for end, length in zip(ends, lengths.tolist(), strict=True)]

    phonemic, written = lines("".join), lines(english.get)
    files = {
        "phonemic.txt": phonemic,
        "tagged.txt": lines(lambda word: " ".join(word) + " ;eword"),
        "table.csv": ["id,utterance", *(f"{row},{line}" for row, line in enumerate(phonemic))],
        "spelling.txt": written,
    }
    with tempfile.TemporaryDirectory() as name:
        for file, content in files.items():
            Path(name, file).write_text("\n".join(content), encoding="utf-8")
        Path(name, "chat").mkdir()
        for number in range(CHAT_FILES):
            tiers = "".join(f"*MOT:\t{line} .\n" for line in written[number::CHAT_FILES])
            Path(name, "chat", f"{number}.cha").write_text(f"{CHAT_HEADER}{tiers}@End\n", encoding="utf-8")
        for file in [*files, "chat"]:
            options = ["--notation", "spelling"] if file == "spelling.txt" else []
            usage = run(*SWEEPS, "corpus", Path(name, file), *options)
            report(file, f"{usage.seconds:.1f} s, {usage.megabytes:,.0f} MB", "10 s, 1,000 MB")


if __name__ == "__main__":
    main()
