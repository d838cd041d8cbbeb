from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest

from learners.data.utterances import Alphabet
from learners.errors import InputError
from learners.vowels.lexical import minimal_pairs
from learners.vowels.lexical.learner import LexicalDistributional
from tests.learners.posteriors import assert_samples_from
from tests.learners.vowels.exact import frames_prior, sounds

WORDS = ["ba", "bi", "da", "ba", "bad", "dad", "ab", "a"]


def frame(word):
    return word.replace("a", "_").replace("i", "_")


def labelled(words):
    labels = np.array(["ai".index(sound) for sound in "".join(words) if sound in "ai"])
    return replace(sounds(labels[:, None], list(map(frame, words))), alphabet=Alphabet(("a", "i")), labels=labels)


def test_the_count_equals_its_slow_twin():
    forms = np.unique(np.random.default_rng(0).integers(1, 5, (60, 3)), axis=0)
    assert minimal_pairs.count_pairs(forms) == sum((a != b).sum() == 1 for a, b in combinations(forms, 2))


def test_homophones_are_one_form():
    learner, sample = minimal_pairs.MinimalPairs(), labelled(WORDS)
    metrics = learner.measure(sample, learner.fit(sample, np.random.default_rng(0)))
    assert (metrics["forms"], metrics["minimal_pairs"]) == (7, 3)


@pytest.mark.parametrize("phonotactics", [False, True])
def test_forms_are_drawn_from_the_prior_of_lexical(phonotactics):
    learner, words = LexicalDistributional(phonotactics=phonotactics), sorted(set(WORDS))
    frames, sample = list(map(frame, words)), labelled(words)
    model = learner.frame_model(sample)
    real = minimal_pairs.forms_by_length(minimal_pairs.heard_words(sample), model.consonants())
    chances, weights = minimal_pairs.transitions(model, real, 2), {}
    for form in product("bdai", repeat=2):
        vowels = (6 / 7) ** form.count("a") * (1 / 7) ** form.count("i")
        if phonotactics:  # no context comes twice in a form of two different symbols
            new = frames_prior(learner, [*frames, frame("".join(form))], frames) / frames_prior(learner, frames, frames)
        else:
            new = (0.62 / 2) ** (form.count("b") + form.count("d")) * 0.38 ** frame("".join(form)).count("_")
        if len(set(frame("".join(form)))) == 2:
            weights[tuple("#bdai".index(sound) for sound in form)] = new * vowels
    drawn = map(tuple, minimal_pairs.draw_forms(chances, 20_000, 2, np.random.default_rng(0)).tolist())
    assert_samples_from([form for form in drawn if form in weights], weights)


def test_a_corpus_without_labels_or_a_dictionary_is_refused():
    with pytest.raises(InputError, match="labelled"):
        minimal_pairs.MinimalPairs().check(sounds([(0,)], ["b_"]))
    with pytest.raises(InputError, match="whole_dictionary"):
        minimal_pairs.MinimalPairs(whole_dictionary=True).check(labelled(WORDS))
