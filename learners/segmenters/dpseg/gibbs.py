"""Resamples one boundary at a time: every site in order, or mostly the recent ones (Pearl et al. 2010).

Few visits change anything. So a visit only estimates the Gibbs probability of a change, from the counts as they stand.
If it draws one, the tokens are reseated, and a Metropolis-Hastings test makes up for the estimate's error.
Only a pass that is still annealed, and so has no posterior to keep to, goes without the test.
"""

from typing import NamedTuple

import numpy as np

from learners.data.ragged import Array, Ragged
from learners.kernels.compiler import inlined, kernel, subroutine
from learners.kernels.streams import Stream, uniform
from learners.segmenters.dpseg.model import (
    EDGE,
    TOKEN,
    Model,
    continuation,
    end_weight,
    pair_count,
    predict,
    seat,
    set_token,
    shift,
    symbol_scale,
    unit_weight,
    unseat,
)
from learners.segmenters.dpseg.tables import INDEX

LONGEST_WORD = 40
NO_CUT, CUT, UTTERANCE_EDGE = 0, 1, 2
VISITS_PER_RESEATING = 16
_BITS_OF_ONE = int(np.float64(1).view(np.int64))


class Chain(NamedTuple):
    model: Model
    cuts: Array  # (P + 1,) int8: what stands before each unit
    stream: Stream
    tokens: Array  # room for those that one change removes and adds
    drawn: Array  # and for the sites between two reseatings


def new_chain(model: Model, cuts: Array, stream: Stream) -> Chain:
    return Chain(model, cuts, stream, np.zeros(5, TOKEN), np.zeros(VISITS_PER_RESEATING, np.int64))


class Text(NamedTuple):
    phones: Array
    offsets: Array
    ids: Ragged  # of the substrings
    sites: Array  # the positions inside utterances


class _Common(NamedTuple):
    """Factors that depend only on the totals."""

    scale: float  # of the weight of a unit
    opening: float  # b₁ times P₀ of the end mark
    edge_opening: float
    per_customer: float
    split: float  # what the unigram model pays for one word more
    join: float  # and what it gains by one less


class _Around(NamedTuple):
    """The cuts next to a site, and P₀ of the units up to them. The rest is for the bigram model."""

    start: int
    end: int
    first_base: float
    second_base: float
    word_before: int
    word_after: int
    opening_after: float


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
    """Adds these utterances with the cuts that they have."""
    for utterance in range(first, last):
        _hear(chain, text, utterance)


@kernel
def run_pass(chain: Chain, text: Text, power: float) -> None:
    _visit(chain, text, text.sites, power)
    _reseat(chain, text, len(text.phones), min(VISITS_PER_RESEATING, len(text.phones)))


@kernel
def hear_with_decay(chain: Chain, text: Text, first: int, last: int, decay: Decay, draws: int) -> None:
    for utterance in range(first, last):
        _hear(chain, text, utterance)
        heard = text.offsets[utterance + 1]
        site_count = heard - (utterance + 1)
        for done in range(0, draws if site_count else 0, len(chain.drawn)):
            sites = chain.drawn[: draws - done]
            for index in range(len(sites)):
                sites[index] = text.sites[site_count - 1 - draw_distance(decay, site_count, chain.stream)]
            _visit(chain, text, sites, np.float64(1))
            _reseat(chain, text, heard, heard)


@subroutine
def _hear(chain: Chain, text: Text, utterance: int) -> None:
    start, limit = text.offsets[utterance], text.offsets[utterance + 1]
    for end in range(start + 1, limit + 1):
        if chain.cuts[end]:
            for token in chain.tokens[: _list_word(chain, text, start, end)]:
                seat(chain.model, text.phones, token, chain.stream)
            start = end
    chain.model.totals[0].utterances += 1


@subroutine
def _visit(chain: Chain, text: Text, sites: Array, power: float) -> None:
    is_exact = power == 1
    around, looked_at, common = _Around(0, 0, 0.0, 0.0, 0, 0, 0.0), -1, _common_factors(chain.model)
    for site in sites:
        if site == looked_at + 1:
            around = _move_on(chain, text, site, around, common)
        else:
            around = _look_around(chain, text, site, common)
        looked_at = site
        odds = _odds_of_change(chain, text, site, around, common)
        if odds and not is_exact:
            odds = _rough_power(odds, power)
        if uniform(chain.stream) * (1 + odds) < odds:
            _change(chain, text, site, around, odds if is_exact else 0.0)
            looked_at, common = -1 if is_exact else site, _common_factors(chain.model)


@subroutine
def _reseat(chain: Chain, text: Text, limit: int, step: int) -> None:
    """Draws new tables for the words at evenly spaced units. One that kept its edges would else keep its tables."""
    for position in range(int(uniform(chain.stream) * step), limit, step):
        tokens = chain.tokens[: _list_word(chain, text, _cut_before(chain, position + 1), _cut_after(chain, position))]
        _replace(chain, text.phones, tokens, tokens, np.bool_(False))


@inlined
def _change(chain: Chain, text: Text, site: int, around: _Around, tested_odds: float) -> None:
    """Adds or removes the cut. Given the odds with which that was drawn, it makes the test, and may go back."""
    model, cuts = chain.model, chain.cuts
    old = chain.tokens[: _list_around(chain, text, site, around, chain.tokens)]
    cuts[site] ^= CUT
    room = chain.tokens[len(old) :]
    new = room[: _list_around(chain, text, site, around, room)]
    ratio = _replace(chain, text.phones, old, new, tested_odds > 0)
    if not tested_odds:
        return
    if not model.prior.is_bigram:
        goes_on = continuation(model, model.totals[0].customers - cuts[site])
        ratio *= goes_on if cuts[site] else 1 / goes_on
    common = _common_factors(model)
    odds_back = _odds_of_change(chain, text, site, _look_around(chain, text, site, common), common)
    if not uniform(chain.stream) * (1 + 1 / odds_back) < ratio * (1 + 1 / tested_odds):
        cuts[site] ^= CUT
        _undo(model, text.phones, old, new)


@inlined
def _replace(chain: Chain, phones: Array, old: Array, new: Array, weighs: bool | np.bool_) -> float:
    """If it weighs, it returns how much more probable the new tokens are than the old."""
    ratio = 1.0
    for index in range(len(old) - 1, -1, -1):
        unseat(chain.model, phones, old[index], chain.stream)
        if weighs:
            ratio /= predict(chain.model, phones, old[index])[0]
    for index in range(len(new)):
        ratio *= seat(chain.model, phones, new[index], chain.stream)
    return ratio


@subroutine
def _undo(model: Model, phones: Array, old: Array, new: Array) -> None:
    for index in range(len(new) - 1, -1, -1):
        shift(model, phones, new[index], -1)
    for token in old:
        shift(model, phones, token, 1)


@inlined
def _common_factors(model: Model) -> _Common:
    b1, scale, count = model.prior.b1, symbol_scale(model), model.totals[0].customers
    opening, edge_opening = b1 * end_weight(model, False) * scale, b1 * end_weight(model, True) * scale
    split, join = continuation(model, count) / (count + b1), (count - 1 + b1) / continuation(model, count - 1)
    return _Common(scale, opening, edge_opening, 1 / (count + b1), split, join)


@inlined
def _look_around(chain: Chain, text: Text, site: int, common: _Common) -> _Around:
    start, first_base = site - 1, _unit_base(chain, text, site - 1, common)
    while not chain.cuts[INDEX(start)]:
        start -= 1
        first_base *= _unit_base(chain, text, start, common)
    end, second_base = _word_from(chain, text, site, common)
    word_after, opening_after = _word_after(chain, text, end, common)
    return _Around(start, end, first_base, second_base, _word_before(chain, text, start), word_after, opening_after)


@inlined
def _move_on(chain: Chain, text: Text, site: int, last: _Around, common: _Common) -> _Around:
    """The same from the site before, since most of it stays as it is."""
    start, end, first_base, second_base, word_before, word_after, opening_after = last
    if chain.cuts[INDEX(site - 1)]:
        word_before, start, first_base = _id(text, start, site - 1), site - 1, 1.0
    passed = _unit_base(chain, text, site - 1, common)
    if chain.cuts[INDEX(site)]:
        end, second_base = _word_from(chain, text, site, common)
        word_after, opening_after = _word_after(chain, text, end, common)
    else:
        second_base /= passed
    return _Around(start, end, first_base * passed, second_base, word_before, word_after, opening_after)


@inlined
def _odds_of_change(chain: Chain, text: Text, site: int, around: _Around, common: _Common) -> float:
    model, is_cut, start, end = chain.model, chain.cuts[INDEX(site)], around.start, around.end
    if end - start > LONGEST_WORD:
        return 0.0
    words = _id(text, start, site), _id(text, site, end), _id(text, start, end)
    first_opening = common.opening * around.first_base
    openings = first_opening, common.opening * around.second_base, first_opening * around.second_base
    if model.prior.is_bigram:
        apart, together = _bigram_weights(model, around, words, openings, is_cut, common)
        return together / apart if is_cut else apart / together
    first, second, whole = _word_weights(model, words, openings, (is_cut, is_cut, 1 - is_cut))
    return whole * common.join / (first * second) if is_cut else first * second * common.split / whole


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
    model: Model, around: _Around, words: tuple, openings: tuple, is_cut: int, common: _Common
) -> tuple[float, float]:
    """A token is taken to have a table of its own only if no other token has its pair."""
    first, second, whole = words
    before, after, b2 = around.word_before, around.word_after, model.prior.b2
    is_whole = 1 - is_cut
    to_first = pair_count(model, before, first) - is_cut
    to_second = pair_count(model, first, second) - is_cut
    from_second = pair_count(model, second, after) - is_cut
    to_whole = pair_count(model, before, whole) - is_whole
    from_whole = pair_count(model, whole, after) - is_whole

    own = is_cut * (to_first == 0), is_cut * (to_second == 0), is_whole * (to_whole == 0)
    first_weight, second_weight, whole_weight = _word_weights(model, words, openings, own)
    after_weight = model.words[after].customers - ((from_second if is_cut else from_whole) == 0)
    after_weight += around.opening_after
    share = b2 * common.per_customer
    apart = (to_first + share * first_weight) * (to_second + share * second_weight)
    apart *= (from_second + share * after_weight) * (model.words[whole].followers - is_whole + b2)
    together = (to_whole + share * whole_weight) * (from_whole + share * after_weight)
    together *= (model.words[first].followers - is_cut + b2) * (model.words[second].followers - is_cut + b2)
    return apart, together


@inlined
def _rough_power(x: float, power: float) -> float:
    """Good to a few percent, since a float's bits are nearly its logarithm."""
    bits = np.int64((np.float64(x).view(np.int64) - _BITS_OF_ONE) * power) + _BITS_OF_ONE
    return float(np.int64(bits).view(np.float64))


@inlined
def _unit_base(chain: Chain, text: Text, position: int, common: _Common) -> float:
    return unit_weight(chain.model, text.phones[INDEX(position)]) * common.scale


@inlined
def _word_from(chain: Chain, text: Text, start: int, common: _Common) -> tuple[int, float]:
    """The next cut, and P₀ of the units up to it."""
    end, base = start + 1, _unit_base(chain, text, start, common)
    while not chain.cuts[INDEX(end)]:
        base *= _unit_base(chain, text, end, common)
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
def _list_around(chain: Chain, text: Text, site: int, around: _Around, room: Array) -> int:
    """Lists the tokens that depend on the site, and returns how many there are."""
    context, start, end, count = around.word_before, around.start, around.end, 0
    if chain.cuts[site]:
        set_token(room[0], context, _id(text, start, site), start, site)
        context, start, count = room[0].word, site, 1
    word = _id(text, start, end)
    set_token(room[count], context, word, start, end)
    if not chain.model.prior.is_bigram:
        return count + 1
    later = end if around.word_after == EDGE else _cut_after(chain, end)
    set_token(room[count + 1], word, around.word_after, end, later)
    return count + 2


@inlined
def _word_before(chain: Chain, text: Text, start: int) -> int:
    if not chain.model.prior.is_bigram or chain.cuts[start] == UTTERANCE_EDGE:
        return EDGE
    return _id(text, _cut_before(chain, start), start)


@inlined
def _word_after(chain: Chain, text: Text, end: int, common: _Common) -> tuple[int, float]:
    if not chain.model.prior.is_bigram or chain.cuts[end] == UTTERANCE_EDGE:
        return EDGE, common.edge_opening
    later, base = _word_from(chain, text, end, common)
    return _id(text, end, later), common.opening * base


@inlined
def _id(text: Text, start: int, end: int) -> int:
    return text.ids.values[np.uint64(text.ids.offsets[INDEX(start)] + (end - start - 1))]


@inlined
def _cut_before(chain: Chain, position: int) -> int:
    position -= 1
    while not chain.cuts[position]:
        position -= 1
    return position


@inlined
def _cut_after(chain: Chain, position: int) -> int:
    position += 1
    while not chain.cuts[position]:
        position += 1
    return position
