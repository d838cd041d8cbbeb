"""Rewrites a grammar as classes, categories and states, with every parse keeping its probability."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from learners.segmenters.adaptor.grammars.reading import Rules, reachable_from

Name = str | tuple[str, ...]
"""A category of the user's, or a tuple for a symbol that we add."""

ROOT: Name = ("root",)


class Branch(NamedTuple):
    child: Name
    next: Name | None
    pseudo_count: float = 1.0


@dataclass
class Binarised:
    root: Name = ROOT
    classes: dict[Name, dict[str, float]] = field(default_factory=dict)  # with the pseudo-count of each phone
    bodies: dict[Name, Name] = field(default_factory=dict)  # of the adapted categories
    states: dict[Name, list[Branch]] = field(default_factory=dict)

    def children(self, name: Name) -> list[Name]:
        if name in self.bodies:
            return [self.bodies[name]]
        return [each for branch in self.states.get(name, ()) for each in (branch.child, branch.next) if each]

    def all_children(self) -> dict[Name, list[Name]]:
        return {name: self.children(name) for name in [*self.classes, *self.bodies, *self.states]}

    def only_child(self, name: Name) -> Name | None:
        """That of a state with one rule, which ends."""
        branches = self.states.get(name, [])
        return branches[0].child if len(branches) == 1 and not branches[0].next else None

    def list_item(self, name: Name) -> Name | None:
        """The X of a state Xs --> X | X Xs."""
        pairs = [(branch.child, branch.next) for branch in self.states.get(name, ())]
        return pairs[0][0] if pairs and pairs == [(pairs[0][0], None), (pairs[0][0], name)] else None


def binarised(rules: Rules, adapted: Sequence[str], scored: str, members: Mapping[str, Sequence[str]]) -> Binarised:
    """`members` has the phones of each class, such as <vowel>."""
    grammar = Binarised()
    grammar.states[ROOT] = [Branch(rules.start, None)]
    for parent in filter(rules.reachable.__contains__, rules.by_parent):
        expansions: Counter[tuple[str, ...]] = Counter()
        for rule in rules.by_parent[parent]:
            first = rule.children[0]
            for children in [(phone,) for phone in members[first]] if first in members else [rule.children]:
                expansions[children] += rule.pseudo_count  # type: ignore[assignment]
        state: Name = parent
        if parent in adapted:
            state = grammar.bodies[parent] = ("body", parent)
        elif parent != scored:
            _flip_left_list(parent, expansions)
        grammar.states[state] = _branches(grammar, rules, parent, expansions)
    _bypass_unary_states(grammar, scored)
    return grammar


def _flip_left_list(parent: str, expansions: Counter[tuple[str, ...]]) -> None:
    """Xs --> X | Xs X uses its rules as often as Xs --> X | X Xs does, whose chart is quicker to fill."""
    item = min(expansions, key=len, default=("",))[0]
    if expansions.keys() == {(item,), (parent, item)}:
        expansions[item, parent] = expansions.pop((parent, item))


def _branches(
    grammar: Binarised, rules: Rules, parent: str, expansions: Mapping[tuple[str, ...], float]
) -> list[Branch]:
    """The rules for single phones become one rule for a class, since Dirichlet pseudo-counts add."""

    def symbol(child: str) -> Name:
        if child in rules.by_parent:
            return child
        grammar.classes["phone", child] = {child: 1.0}
        return ("phone", child)

    branches, phones = [], {}
    for children, pseudo_count in sorted(expansions.items(), key=lambda each: len(each[0])):
        if len(children) == 1 and children[0] not in rules.by_parent:
            phones[children[0]] = pseudo_count
            continue
        rest: Name | None = None
        for position in range(len(children) - 1, 0, -1):
            branch = Branch(symbol(children[position]), rest)
            rest = ("rest", *children[position:])
            grammar.states[rest] = [branch]
        branches.append(Branch(symbol(children[0]), rest, pseudo_count))
    if phones or not branches:  # a class may be empty, as that of consonants is among syllables
        grammar.classes["phones of", parent] = phones
        branches.insert(0, Branch(("phones of", parent), None, sum(phones.values()) or 1.0))
    return branches


def _bypass_unary_states(grammar: Binarised, scored: str) -> None:
    """A state with one rule and one child has probability 1, so whatever names it can name the child."""

    def past(name: Name, must_be_state: bool) -> Name:
        while name != scored and (child := grammar.only_child(name)):
            if must_be_state and child not in grammar.states:
                break
            name = child
        return name

    grammar.states = {
        name: [Branch(past(child, False), rest and past(rest, True), count) for child, rest, count in branches]
        for name, branches in grammar.states.items()
    }
    grammar.bodies = {name: past(body, True) for name, body in grammar.bodies.items()}
    start, children = past(ROOT, True), grammar.all_children()
    if not any(start in children[name] for name in reachable_from(start, children) - {start}):
        grammar.root = start  # else it would not come after all other symbols
