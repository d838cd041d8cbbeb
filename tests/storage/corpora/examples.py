"""Short cuts for tests of the readers."""

from storage.corpora.catalogue import load_corpus
from storage.corpora.reading import Reading


def load(folder, name, content=None, **reading):
    """Reads a corpus from the folder, after saving any content under its name."""
    if content is not None:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_corpus(name, folder, Reading(**reading))


def shown(corpus):
    return [" | ".join(map(" ".join, words)) for words in corpus.data.spelt()]


def words_of(corpus):
    return [" ".join(map("".join, words)) for words in corpus.data.spelt()]


def notes(corpus):
    return " ".join(corpus.account.summary())


def chat(*tiers, languages="spa", people=(("MOT", "Mother", ""),)):
    """A CHAT file. Each of the people is a code, a role that a name may precede, and an age."""
    participants = ", ".join(f"{code} {role}" for code, role, _ in people)
    ids = [f"@ID:\t{languages}|test|{code}|{age}||||{role.split()[-1]}|||" for code, role, age in people]
    lines = [tier if tier[0] in "*%" else f"*MOT:\t{tier}" for tier in tiers]
    return "\n".join(
        ["@UTF8", "@Begin", f"@Languages:\t{languages}", f"@Participants:\t{participants}", *ids, *lines, "@End\n"]
    )
