"""Resamples one boundary at a time: every site in order, or mostly the recent ones (Pearl et al. 2010).

Few visits change anything. So a visit only estimates the Gibbs probability of a change, from the counts as they stand.
If it draws one, the tokens are reseated, and a Metropolis-Hastings test makes up for the estimate's error.
"""

from typing import NamedTuple

import numpy as np

from learners.data.ragged import Array, Ragged
from learners.kernels.compiler import inlined, kernel, subroutine
from learners.kernels.streams import Stream, uniform
from learners.segmenters.dpseg.model import (
    EDGE,
    Model,
    continuation,
    end_weight,
    find_pair,
    seat,
    set_token,
    shift,
    symbol_scale,
    unit_weight,
    unseat,
)

LONGEST_WORD = 40
NO_CUT, CUT, UTTERANCE_EDGE = 0, 1, 2
VISITS_PER_RESEATING = 16  # a word that keeps its edges would otherwise keep its tables
_BITS_OF_ONE = int(np.float64(1).view(np.int64))


class Chain(NamedTuple):
    model: Model
    cuts: Array  # (P + 1,) int8: what stands before each unit
    tokens: Array  # room to work in
    stream: Stream


class Text(NamedTuple):
    phones: Array
    offsets: Array
    ids: Ragged  # of the substrings
    sites: Array  # the positions inside utterances


class Decay(NamedTuple):
    """Draws how many sites to go back."""

    sums: Array  # of the weights, from the newest site on
    guide: Array  # where to start looking for each equal part of the whole sum


def decay_over(site_count: int, exponent: float) -> Decay:
    sums = np.cumsum(np.arange(1.0, site_count + 2) ** -exponent)
    parts = np.arange(len(sums) + 1) * (sums[-1] / len(sums))
    return Decay(sums, np.searchsorted(sums, parts).astype(np.int32))


@inlined
def draw_distance(decay: Decay, site_count: int, stream: Stream) -> int:
    drawn = uniform(stream) * decay.sums[site_count - 1]
    distance = decay.guide[int(drawn * (len(decay.sums) / decay.sums[-1]))]
    while decay.sums[distance] < drawn:
        distance += 1
    return min(distance, site_count - 1)


@kernel
def hear(chain: Chain, text: Text, first: int, last: int) -> None:
    """Adds these utterances with random boundaries."""
    for utterance in range(first, last):
        _hear(chain, text, utterance)


@kernel
def run_pass(chain: Chain, text: Text, power: float) -> None:
    _visit(chain, text, text.sites, power)


@kernel
def hear_with_decay(chain: Chain, text: Text, first: int, last: int, decay: Decay, drawn: Array) -> None:
    """After each utterance, visits as many sites as `drawn` has room for."""
    for utterance in range(first, last):
        _hear(chain, text, utterance)
        site_count = text.offsets[utterance + 1] - (utterance + 1)
        if site_count:
            for draw in range(len(drawn)):
                drawn[draw] = text.sites[site_count - 1 - draw_distance(decay, site_count, chain.stream)]
            _visit(chain, text, drawn, 1.0)


@subroutine
def _hear(chain: Chain, text: Text, utterance: int) -> None:
    start, limit = text.offsets[utterance], text.offsets[utterance + 1]
    for end in range(start + 1, limit + 1):
        if end < limit:
            if uniform(chain.stream) < 0.5 and end - start < LONGEST_WORD:
                continue
            chain.cuts[end] = CUT
        seat(chain.model, text.phones, chain.tokens[: _list_word(chain, text, start, end)], chain.stream)
        start = end
    chain.model.totals[0].utterances += 1


@subroutine
def _visit(chain: Chain, text: Text, sites: Array, power: float) -> None:
    countdown = int(uniform(chain.stream) * VISITS_PER_RESEATING)
    for site in sites:
        chance = _chance_of_change(chain, text, site, power)
        if uniform(chain.stream) < chance:
            _try_change(chain, text, site, power, chance)
        countdown -= 1
        if countdown < 0:
            countdown = VISITS_PER_RESEATING - 1
            count = _list_word(chain, text, _cut_before(chain.cuts, site + 1), _cut_after(chain.cuts, site))
            tokens = chain.tokens[:count]
            unseat(chain.model, text.phones, tokens, chain.stream)
            seat(chain.model, text.phones, tokens, chain.stream)


@inlined
def _try_change(chain: Chain, text: Text, site: int, power: float, chance: float) -> None:
    model, cuts = chain.model, chain.cuts
    start, end = _cut_before(cuts, site), _cut_after(cuts, site)
    old = chain.tokens[: _list_around(chain, text, start, site, end, chain.tokens)]
    cuts[site] ^= CUT
    room = chain.tokens[len(old) :]
    new = room[: _list_around(chain, text, start, site, end, room)]
    ratio = 1 / unseat(model, text.phones, old, chain.stream)
    if not model.prior.is_bigram:
        goes_on = continuation(model, model.totals[0].customers + 1)
        ratio *= goes_on if cuts[site] else 1 / goes_on
    ratio *= seat(model, text.phones, new, chain.stream)
    if not uniform(chain.stream) * chance < ratio**power * _chance_of_change(chain, text, site, power):
        cuts[site] ^= CUT
        _undo(model, text.phones, old, new)


@subroutine
def _undo(model: Model, phones: Array, old: Array, new: Array) -> None:
    for step in range(-len(new), len(old)):
        shift(model, phones, new[-1 - step - len(new)] if step < 0 else old[step], -1 if step < 0 else 1)


@inlined
def _chance_of_change(chain: Chain, text: Text, site: int, power: float) -> float:
    model, cuts = chain.model, chain.cuts
    scale = symbol_scale(model)
    start, first_base = site - 1, unit_weight(model, text.phones[site - 1]) * scale
    while not cuts[start]:
        start -= 1
        first_base *= unit_weight(model, text.phones[start]) * scale
    end, second_base = _word_from(chain, text, site, scale)
    if end - start > LONGEST_WORD:
        return 0.0
    opening = model.prior.b1 * end_weight(model, False) * scale
    words = _id(text, start, site), _id(text, site, end), _id(text, start, end)
    openings = opening * first_base, opening * second_base, opening * first_base * second_base
    is_cut = cuts[site]
    if model.prior.is_bigram:
        apart, together = _bigram_weights(chain, text, start, end, words, openings, is_cut)
    else:
        first, second, whole = _word_weights(model, words, openings, (is_cut, is_cut, 1 - is_cut))
        others = model.totals[0].customers - 1 - is_cut
        apart = first * second * continuation(model, others + 1)
        together = whole * (others + 1 + model.prior.b1)
    odds = _rough_power(together / apart if is_cut else apart / together, power)
    return 1 - 1 / (1 + odds) if odds > 1 else odds / (1 + odds)


@inlined
def _word_weights(model: Model, words: tuple, openings: tuple, own: tuple) -> tuple[float, float, float]:
    """The numerators of P₁ for the two parts and the whole, without the customers that they have themselves."""
    first, second, whole = words
    repeats = first == second
    return (
        model.words[first].customers - own[0] - repeats * own[1] + openings[0],
        model.words[second].customers - own[1] + repeats * (1 - own[0]) + openings[1],
        model.words[whole].customers - own[2] + openings[2],
    )


@inlined
def _bigram_weights(
    chain: Chain, text: Text, start: int, end: int, words: tuple, openings: tuple, is_cut: int
) -> tuple[float, float]:
    """A token is taken to have a table of its own only if no other token has its pair."""
    model, b2, scale = chain.model, chain.model.prior.b2, symbol_scale(chain.model)
    first, second, whole = words
    before, after, after_base = _word_before(chain, text, start), EDGE, 1.0
    if chain.cuts[end] != UTTERANCE_EDGE:
        after_end, after_base = _word_from(chain, text, end, scale)
        after = _id(text, end, after_end)
    is_whole = 1 - is_cut
    to_first = _pair_count(model, before, first) - is_cut
    to_second = _pair_count(model, first, second) - is_cut
    from_second = _pair_count(model, second, after) - is_cut
    to_whole = _pair_count(model, before, whole) - is_whole
    from_whole = _pair_count(model, whole, after) - is_whole

    own = is_cut * (to_first == 0), is_cut * (to_second == 0), is_whole * (to_whole == 0)
    first_weight, second_weight, whole_weight = _word_weights(model, words, openings, own)
    after_weight = model.words[after].customers - ((from_second if is_cut else from_whole) == 0)
    after_weight += model.prior.b1 * after_base * end_weight(model, after == EDGE) * scale
    share = b2 / (model.totals[0].customers + model.prior.b1)
    apart = (to_first + share * first_weight) * (to_second + share * second_weight)
    apart *= (from_second + share * after_weight) * (model.words[whole].followers - is_whole + b2)
    together = (to_whole + share * whole_weight) * (from_whole + share * after_weight)
    together *= (model.words[first].followers - is_cut + b2) * (model.words[second].followers - is_cut + b2)
    return apart, together


@inlined
def _pair_count(model: Model, context: int, word: int) -> int:
    if not (model.words[context].customers and model.words[word].customers):
        return 0
    return model.pairs.records[find_pair(model, context, word)].customers


@inlined
def _rough_power(x: float, power: float) -> float:
    """Good to a few percent, since a float's bits are nearly its logarithm."""
    bits = np.int64((np.float64(x).view(np.int64) - _BITS_OF_ONE) * power) + _BITS_OF_ONE
    return float(np.int64(bits).view(np.float64))


@inlined
def _word_from(chain: Chain, text: Text, start: int, scale: float) -> tuple[int, float]:
    """The next cut, and P₀ of the units up to it."""
    end, base = start + 1, unit_weight(chain.model, text.phones[start]) * scale
    while not chain.cuts[end]:
        base *= unit_weight(chain.model, text.phones[end]) * scale
        end += 1
    return end, base


@inlined
def _list_word(chain: Chain, text: Text, start: int, end: int) -> int:
    """Lists a word's token, and the EDGE after it if there is one. Returns how many that makes."""
    word = _id(text, start, end)
    set_token(chain.tokens[0], _word_before(chain, text, start), word, start, end)
    set_token(chain.tokens[1], word, EDGE, end, end)
    return 2 if chain.model.prior.is_bigram and chain.cuts[end] == UTTERANCE_EDGE else 1


@inlined
def _list_around(chain: Chain, text: Text, start: int, site: int, end: int, room: Array) -> int:
    """Lists the tokens that depend on the site, and returns how many there are."""
    is_bigram = chain.model.prior.is_bigram
    context, count = _word_before(chain, text, start) if is_bigram else EDGE, 0
    if chain.cuts[site]:
        set_token(room[0], context, _id(text, start, site), start, site)
        context, start, count = room[0].word, site, 1
    word = _id(text, start, end)
    set_token(room[count], context, word, start, end)
    if not is_bigram:
        return count + 1
    if chain.cuts[end] == UTTERANCE_EDGE:
        set_token(room[count + 1], word, EDGE, end, end)
    else:
        after_end = _cut_after(chain.cuts, end)
        set_token(room[count + 1], word, _id(text, end, after_end), end, after_end)
    return count + 2


@inlined
def _word_before(chain: Chain, text: Text, start: int) -> int:
    return EDGE if chain.cuts[start] == UTTERANCE_EDGE else _id(text, _cut_before(chain.cuts, start), start)


@inlined
def _id(text: Text, start: int, end: int) -> int:
    return text.ids.values[text.ids.offsets[start] + (end - start - 1)]


@inlined
def _cut_before(cuts: Array, position: int) -> int:
    position -= 1
    while not cuts[position]:
        position -= 1
    return position


@inlined
def _cut_after(cuts: Array, position: int) -> int:
    position += 1
    while not cuts[position]:
        position += 1
    return position
