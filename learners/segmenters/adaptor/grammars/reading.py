"""Reads a grammar in py-cfg's format, in which a line is `[theta [a [b]]] Parent --> Child ...`."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from graphlib import CycleError, TopologicalSorter
from importlib.resources import files
from itertools import pairwise
from typing import Literal, NamedTuple, TypeVar, get_args

from learners.data.utterances import with_plain_g
from learners.errors import InputError, suggest

ARROW = "-->"
ANY_PHONE, VOWEL, CONSONANT = CLASSES = ("<phone>", "<vowel>", "<consonant>")
LEAST_NUMBER, GREATEST_NUMBER = 1e-9, 1e12  # of theta and b
MAX_RULES = 50_000
MAX_SIZE = 2_000  # categories, and children other than a rule's first: each needs a part of the chart
BuiltIn = Literal["U-T-Phon", "U-X-T-X-Phon", "U-X-T-X-X-Phon", "phonotactic", "colloc", "colloc3-syll", "stem-suffix"]
GRAMMARS: tuple[str, ...] = get_args(BuiltIn)
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
Node = TypeVar("Node")


class Rule(NamedTuple):
    line: int
    parent: str
    children: tuple[str, ...]
    pseudo_count: float
    discount: float | None
    concentration: float | None


@dataclass(frozen=True, eq=False)
class Rules:
    """A grammar as it was written."""

    name: str
    rules: tuple[Rule, ...]

    @property
    def start(self) -> str:
        return self.rules[0].parent

    @cached_property
    def by_parent(self) -> dict[str, list[Rule]]:
        grouped: dict[str, list[Rule]] = {}
        for rule in self.rules:
            grouped.setdefault(rule.parent, []).append(rule)
        return grouped

    @cached_property
    def phones(self) -> set[str]:
        """Those that rules spell out."""
        return {child for rule in self.rules for child in rule.children} - {*self.by_parent, *CLASSES}

    @cached_property
    def reachable(self) -> set[str]:
        """The categories, phones and classes that the start symbol can lead to."""
        children = {
            parent: [child for rule in rules for child in rule.children] for parent, rules in self.by_parent.items()
        }
        return reachable_from(self.start, children)

    @property
    def needs_vowels(self) -> bool:
        return bool(self.reachable & {VOWEL, CONSONANT})

    def error(self, rule: Rule, message: str) -> InputError:
        return _error(self.name, rule.line, message)

    def check_scored(self, category: str) -> None:
        """Refuses a category that no parse could have."""
        if category not in self.by_parent:
            raise InputError(
                f'{self.name} has no category "{category}" to score as the word. Set category to one that it has. '
                + suggest(category, self.by_parent)
            )
        if category not in self.reachable:
            raise self.error(
                self.by_parent[category][0],
                f"{category} is scored as the word, but {self.start} never leads to it. "
                "The parent of the first rule is the start symbol: put the utterance's rule first.",
            )


def reachable_from(start: Node, children: Mapping[Node, Iterable[Node]]) -> set[Node]:
    found, waiting = {start}, [start]
    while waiting:
        new = set(children.get(waiting.pop(), ())) - found
        found |= new
        waiting += new
    return found


def normal_symbol(text: str) -> str:
    return with_plain_g(unicodedata.normalize("NFC", text))


def built_in_text(name: str) -> str:
    return files(__package__).joinpath(f"{name}.lt").read_text(encoding="utf-8")


@cache
def built_in_rules(name: str) -> Rules:
    return read_rules(name, built_in_text(name))


@lru_cache(maxsize=64)
def read_rules(name: str, text: str) -> Rules:
    """Refuses whatever is wrong with a grammar on any corpus."""
    lines = enumerate(re.split(r"\r\n|\r|\n", normal_symbol(text).removeprefix("\ufeff")), 1)
    written = [(number, line) for number, line in lines if line.strip()]
    if not written:
        raise InputError(f"{name} has no rules. Write one on each line, as in: Word {ARROW} Phones")
    if len(written) > MAX_RULES:
        raise InputError(f"{name} has {len(written):,} rules and the limit is {MAX_RULES:,}. Use fewer.")
    grammar = Rules(name, tuple(_read_rule(name, number, line) for number, line in written))
    if (size := len(grammar.by_parent) + sum(len(rule.children) - 1 for rule in grammar.rules)) > MAX_SIZE:
        raise InputError(
            f"{name} has {size:,} categories and children other than a rule's first, and the limit is {MAX_SIZE:,}. "
            "Use fewer or shorter rules."
        )
    _check_unary_cycles(grammar)
    _check_endings(grammar)
    return grammar


def _error(name: str, line: int, message: str) -> InputError:
    return InputError(f"{name}, line {line}: {message}")


def _read_rule(name: str, line: int, text: str) -> Rule:
    sides = re.split(rf"\s{ARROW}", text)
    *numbers, parent = sides[0].split() or [""]
    if len(sides) != 2 or not parent or len(numbers) > 3 or not all(map(_NUMBER.fullmatch, numbers)):
        advice = " The format has no comments." if text.lstrip().startswith(("#", "%", "//")) else ""
        form = f"[theta [a [b]]] Parent {ARROW} Child ..."
        raise _error(name, line, f'"{text.strip():.60}" is no rule. Write {form}, with a space before {ARROW}{advice}')
    children = tuple(sides[1].split())
    theta, a, b = [*map(float, numbers), None, None, None][:3]
    theta = theta if theta and theta > 0 else 1.0
    faults = {
        f"the rule has no children. Give {parent} at least one, since nothing may be empty.": not children,
        f"the parent is the number {parent}. Put a category before {ARROW}": bool(_NUMBER.fullmatch(parent)),
        f"{parent} stands for phones of the corpus. Give the category another name.": parent in CLASSES,
        f"a class of phones must be a rule's only child. Give it a category, as in: 1 1 Vowel {ARROW} {VOWEL}": (
            len(children) > 1 and not set(children).isdisjoint(CLASSES)
        ),
        f"a is {a}. Give a number from 0 to 1, where 1 means not adapted.": a is not None and not 0 <= a <= 1,
    }
    for what, value in [("theta", theta), ("b", b)]:
        is_outside = value is not None and not LEAST_NUMBER <= value <= GREATEST_NUMBER
        faults[f"{what} is {value}. Give a number from {LEAST_NUMBER:g} to {GREATEST_NUMBER:g}."] = is_outside
    for message, applies in faults.items():
        if applies:
            raise _error(name, line, message)
    return Rule(line, parent, children, theta, a, b)


def _check_unary_cycles(grammar: Rules) -> None:
    unary = {(rule.parent, rule.children[0]): rule for rule in grammar.rules if len(rule.children) == 1}
    sorter: TopologicalSorter[str] = TopologicalSorter()
    for parent, child in unary:
        sorter.add(child, parent)
    try:
        sorter.prepare()
    except CycleError as error:
        cycle = error.args[1]
        raise grammar.error(
            max(unary[pair] for pair in pairwise(cycle)),
            f"{f' {ARROW} '.join(cycle)} is a cycle of rules with one child, which gives a string endless parses. "
            "Remove one of them.",
        ) from None


def _check_endings(grammar: Rules) -> None:
    """Every category must be able to come down to phones."""
    missing = {rule: set(rule.children) & grammar.by_parent.keys() for rule in grammar.rules}
    users: dict[str, list[Rule]] = {}
    for rule, children in missing.items():
        for child in children:
            users.setdefault(child, []).append(rule)
    ending, waiting = set(), [rule.parent for rule, children in missing.items() if not children]
    while waiting:
        ending.add(category := waiting.pop())
        for rule in users.pop(category, ()):
            missing[rule].remove(category)
            if not missing[rule]:
                waiting.append(rule.parent)
    endless = [rule for rule in grammar.rules if rule.parent in grammar.reachable and rule.parent not in ending]
    if endless:
        rule = next((rule for rule in reversed(endless) if rule.parent in rule.children), endless[-1])
        raise grammar.error(rule, f"{rule.parent} never comes down to phones. Add a rule that ends its recursion.")
