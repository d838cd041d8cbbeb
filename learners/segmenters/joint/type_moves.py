"""A type-level move (Liang, Jordan & Klein 2010): it can split or join all the tokens of a string at once.

A *site* of x·y is the word xy, or the word x followed by the word y. Which places are sites does not depend on which of
the two each has. The move withdraws them all, flips one, and decides and seats the others in turn, since in a bigram
model each has neighbours of its own. The same move with the same order leads back, and the test is exact.
"""

import math

import numpy as np

from learners.data.ragged import Array, Ragged
from learners.kernels.compiler import inlined, kernel, rolled, subroutine
from learners.kernels.streams import shuffle, uniform
from learners.segmenters.joint.customers import TOKEN, Chain, seat_tokens, settle, unseat_tokens, weigh_word
from learners.segmenters.joint.model import transition
from learners.segmenters.joint.moves import CUT, NO_CUT, UTTERANCE_EDGE, list_tokens
from learners.segmenters.joint.text import string_id


def room_for_sites(occurrences: Ragged) -> tuple[Array, Array, Array]:
    """For their starts, their old cuts, and the tokens of one."""
    most = occurrences.lengths.max() + 1
    return np.empty(most, np.int64), np.empty(most, np.int8), np.zeros(3, TOKEN)


@rolled
@kernel
def move_types(
    chain: Chain, occurrences: Ragged, cuts: Array, scratch: tuple[Array, Array, Array], rate: float, factor: float
) -> int:
    """Tries the site at each place with the chance rate / occurrences. Returns the number of moves that were kept."""
    sites, old_cuts, tokens = scratch
    kept = 0
    for place in range(len(cuts)):
        if cuts[place] == UTTERANCE_EDGE:
            continue
        start, end = place - 1, place + 1
        while cuts[start] == NO_CUT:
            start -= 1
        while cuts[end] == NO_CUT:
            end += 1
        if end - start >= len(chain.words):
            continue
        string = string_id(chain.text, start, end - start)
        starts = occurrences.values[occurrences.offsets[string] : occurrences.offsets[string + 1]]
        if len(starts) > 1 and uniform(chain.stream) * len(starts) < rate:
            count = _list_sites(cuts, starts, start, place - start, end - start, sites)
            if count > 1:
                shuffle(sites[1:count], chain.stream)
                kept += _move_sites(chain, cuts, sites[:count], old_cuts, tokens, place - start, end - start, factor)
    return kept


@rolled
@inlined
def _list_sites(cuts: Array, starts: Array, pivot: int, cut: int, length: int, sites: Array) -> int:
    """Returns their number, with the pivot first. Occurrences that overlap or share a bigram are left out."""
    count, has_pivot = 1, False
    for index in range(len(starts)):
        start = starts[index]
        is_site = cuts[start] != NO_CUT and cuts[start + length] != NO_CUT
        for inside in range(1, length):
            is_site = is_site and (inside == cut or cuts[start + inside] == NO_CUT)
        for later in range(max(index, 1), min(index + 2, len(starts)) if is_site else 0):
            gap = starts[later] - starts[later - 1] - length
            is_site = is_site and (gap > 0 or (gap == 0 and cuts[starts[later]] == UTTERANCE_EDGE))
        if is_site and start == pivot:
            sites[0], has_pivot = start, True
        elif is_site:
            sites[count] = start
            count += 1
    return count if has_pivot else 0


@rolled
@inlined
def _move_sites(
    chain: Chain, cuts: Array, sites: Array, old_cuts: Array, tokens: Array, cut: int, length: int, factor: float
) -> bool:
    """A site's weight is that of its tokens, over the chance of choosing its side. The first site is the pivot."""
    count, log_odds = len(sites), 0.0
    for index in range(count):
        old_cuts[index] = cuts[sites[index] + cut]
    for turn in range(2 * count):  # the old sites leave from the last, and the new ones come from the first
        is_new = turn >= count
        index = turn - count if is_new else count - 1 - turn
        start, log_weight = sites[index], 0.0
        present = tokens[: list_tokens(chain.text, cuts, start, start + length, tokens)]
        if not is_new:
            log_weight = unseat_tokens(chain, present)
        leans_to_split = (old_cuts[0] == CUT) != is_new
        odds = 1.0
        if index:
            # The pivot's side gets the counts that it would have if the sites still to come all took it.
            lean = count / (index + 1)
            odds = factor * _odds_of_split(chain, present, cut, length) * (lean if leans_to_split else 1 / lean)
        if is_new:
            cuts[start + cut] = uniform(chain.stream) * (1 + odds) >= 1 if index else leans_to_split
            log_weight = seat_tokens(chain, tokens[: list_tokens(chain.text, cuts, start, start + length, tokens)])
        log_weight += math.log(factor * (1 + 1 / odds) if cuts[start + cut] else 1 + odds)
        log_odds += log_weight if is_new else -log_weight
    if settle(chain, log_odds):
        return True
    for index in range(count):
        cuts[sites[index] + cut] = old_cuts[index]
    return False


@rolled
@subroutine
def _odds_of_split(chain: Chain, tokens: Array, cut: int, length: int) -> float:
    """Of a site that has been withdrawn, with frozen counts."""
    model, text = chain.model, chain.text
    before, start, following = tokens[0].context, tokens[0].start, tokens[-1]
    whole = string_id(text, start, length)
    left, right = string_id(text, start, cut), string_id(text, start + cut, length - cut)
    odds = 1 / transition(model, before, whole, weigh_word(chain, start, length))
    odds *= transition(model, before, left, chain.words[cut])
    odds *= transition(model, left, right, weigh_word(chain, start + cut, length - cut))
    after = string_id(text, following.start, following.length)
    in_lexicon = weigh_word(chain, following.start, following.length)
    return odds * transition(model, right, after, in_lexicon) / transition(model, whole, after, in_lexicon)
