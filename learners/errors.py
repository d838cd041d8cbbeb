"""The error for anything that the user can put right."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message names the cause and the fix."""


class UtteranceError(InputError):
    """Bad input in one utterance, which the caller can turn into a line number."""

    def __init__(self, message: str, utterance: int) -> None:
        super().__init__(message)
        self.utterance = utterance


class FileChanged(RuntimeError):
    """A file that a learner reads is no longer what the run's earlier trials read."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """The end of a message about an unknown name: the likely one, or all of them."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    if close := get_close_matches(word.lower(), by_lower_case, n=1):
        return f'Did you mean "{by_lower_case[close[0]]}"?'
    return f"Choose from: {', '.join(by_lower_case.values())}." if by_lower_case else "There are none."
