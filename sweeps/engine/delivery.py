"""Gets users' code to the workers, and sees that every trial of a run has read the same files."""

import json
from collections.abc import Mapping

from cluster.events import ClusterError
from learners.errors import FileChanged
from sweeps.models.own.code import UserCode
from sweeps.models.own.inputs import ABSENT, GUESS, NOT_SENT, is_firm
from sweeps.models.own.packing import MAX_SENT_BYTES, Packed, pack
from sweeps.plan.identity import Identities, names_for


class Delivery:
    def __init__(self, codes: dict[str, UserCode], identities: Identities, shares_disk: bool) -> None:
        self._codes, self._identities, self._shares_disk = codes, identities, shares_disk
        relied_on = identities.relied_on
        # The digest that each input has in this run.
        self._agreed = {label: digest for label, digest in relied_on.items() if is_firm(digest)}
        self._sent: set[str] = set()
        self._wanted = set(relied_on)
        self._accepted: set[str] = set()  # lists of inputs, as JSON

    @property
    def inputs(self) -> list[str]:
        """The labels of all that the run's trials have read so far."""
        return list(self._agreed)

    def codes(self, is_here: bool) -> Mapping[str, UserCode | Packed]:
        """The code for the next trials, with all that workers have missed so far."""
        self._sent = set(self._wanted)
        if is_here:
            return self._codes
        packed: dict[str, Packed] = {}
        for code in dict.fromkeys(self._codes.values()):
            learners = [name for name, own in self._codes.items() if own is code]
            also = [name for learner in learners for name in names_for(learner, self._sent)]
            packed |= dict.fromkeys(learners, pack(code, self._shares_disk, also))
        return packed

    def accepts(self, input_lists: set[str]) -> bool:
        """Whether a batch's results count. If not, its trials are to be run again, with more files."""
        lists = input_lists - self._accepted
        digests = [pair for text in lists for pair in json.loads(text).items()]
        # Every input is looked at, so that all that is lacking goes along at once.
        if not all([self._agrees(label, digest) for label, digest in digests]):  # noqa: C419
            return False
        self._accepted |= lists
        return True

    def _agrees(self, label: str, digest: str) -> bool:
        if digest == GUESS + ABSENT and not self._shares_disk:
            return self._is_absent_here_too(label)
        if not is_firm(digest) or self._agreed.get(label) == digest:
            return True
        now = self._identities.digest_now(label)
        # A file that only the workers have cannot be checked here, but they must agree on it.
        if label not in self._agreed and digest != NOT_SENT and now in (digest, ABSENT):
            self._agreed[label] = digest
            return True
        if self._agreed.get(label, now) != now:
            raise FileChanged(f"{_described(label)} has changed during the run. Old and new are never mixed.")
        self._send(label)
        return False

    def _is_absent_here_too(self, label: str) -> bool:
        if self._identities.digest_now(label) == ABSENT:
            return True
        self._send(label)
        return False

    def _send(self, label: str) -> None:
        if label in self._sent:
            raise ClusterError(
                f"A worker lacks {_described(label)}, or has another. Put it on every node, or open it from the "
                f"learner's folder and keep it under {MAX_SENT_BYTES // 10**6} MB."
            )
        self._wanted.add(label)


def _described(label: str) -> str:
    return label.replace(": ", "'s input ", 1)
