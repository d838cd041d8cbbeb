import math
from collections import Counter

import numpy as np
import pytest

from learners.sampler import next_state
from learners.vowels import inference
from learners.vowels.imm import InfiniteMixture
from learners.vowels.lexical.learner import LexicalDistributional
from learners.vowels.online import heap, passes
from storage.corpora.builtin.english_vowels import vowel_lexicon
from tests.learners.posteriors import assert_samples_from, canonical
from tests.learners.vowels.exact import frames_prior, lexical_joint, mixture_joint, slow_marginal, sounds, tiny_sample

TINY = [
    (InfiniteMixture, ["_", "__", "_", "_"], {}),
    (LexicalDistributional, ["___", "___"], {"alpha_l": 4}),
    (LexicalDistributional, ["b__", "b__", "b_b", "d", "d"], {"alpha_l": 60, "alpha_consonant": 2}),
    (LexicalDistributional, ["b_b", "_", "b_b", "_", "b_b"], {"alpha_l": 9, "phonotactics": True, "alpha_bigram": 1.5}),
]


def tiny_case(kind, words, prior, particles):
    learner = kind(inference="particles", particles=particles, alpha_c=0.8, nu_0=2.5, s_0=0.05, **prior)
    sample = tiny_sample(words)
    standard = sample.with_values(sample.values / math.sqrt(learner.s_0))
    joint = mixture_joint(learner, standard) if kind is InfiniteMixture else lexical_joint(learner, words, standard)
    return learner, sample, joint


def state_of(fit):
    labels = canonical(fit["assignments"]["category"].tolist())
    return (canonical(fit["word_assignments"]["lexical_item"].tolist()), labels) if "lexical_items" in fit else labels


def last_traced(fit, metric):
    return fit["traces"]["value"][fit["traces"]["metric"] == metric][-1]


@pytest.mark.parametrize(("kind", "words", "prior"), TINY)
def test_many_particles_match_the_exact_posterior(kind, words, prior):
    """A particle is known by its joint probability, which few states share."""
    learner, sample, joint = tiny_case(kind, words, prior, 50_000)
    data, rng = learner.prepare(sample), np.random.default_rng(0)
    cloud = next_state(learner, data, learner.init(data, rng), 0, rng)
    logs = np.sort(np.log(list(joint.values())))
    states = np.searchsorted(logs, cloud.particles["log_probability"] - 1e-7)
    assert np.abs(logs[states] - cloud.particles["log_probability"]).max() < 1e-7
    exact = np.bincount(np.searchsorted(logs, logs - 1e-7), np.exp(logs), len(logs)) / sum(joint.values())
    assert np.abs(np.bincount(states, passes.shares_of(cloud), len(logs)) - exact).sum() / 2 < 0.025
    fit = learner.finish(data, [cloud])
    assert last_traced(fit, "log_evidence") == pytest.approx(math.log(sum(joint.values())), abs=0.02)
    assert last_traced(fit, "log_probability") == pytest.approx(math.log(joint[state_of(fit)]))


def test_resampling_keeps_the_evidence_exact():
    learner = InfiniteMixture(inference="particles", particles=50_000, alpha_c=0.1, nu_0=1.01)
    sample = sounds([(x, 0) for x in (0, 100, 0, 0, 100, 50)])
    fit = learner.fit(sample, np.random.default_rng(0))
    traces = fit["traces"]
    assert traces["value"][traces["metric"] == "effective_particles"][:-1].min() < learner.particles / 2
    exact = math.log(sum(mixture_joint(learner, sample).values()))
    assert last_traced(fit, "log_evidence") == pytest.approx(exact, abs=0.05)


@pytest.mark.drill
@pytest.mark.parametrize(("kind", "words", "prior"), TINY[:2])
def test_the_scored_particle_is_a_draw_from_the_exact_posterior(kind, words, prior):
    learner, sample, joint = tiny_case(kind, words, prior, 300)
    rng = np.random.default_rng(0)
    assert_samples_from([state_of(learner.fit(sample, rng)) for _ in range(8_000)], joint)


def slow_greedy(learner, words, values):
    categories, members, items, tokens, chosen, labels = [], [], [], Counter(), [], []

    def weights(x):
        groups = [np.array([*group, x]) for group in [*categories, []]]
        logs = [slow_marginal(each, learner.nu_0) - slow_marginal(each[:-1], learner.nu_0) for each in groups]
        return np.exp(logs) * [*members, learner.alpha_c]

    for word in words:
        own, values = values[: word.count("_")], values[word.count("_") :]
        item = len(items)
        if isinstance(learner, LexicalDistributional):
            rows, frames = [weights(x) for x in own], [frame for frame, _ in items]
            options = [
                (
                    frame == word
                    and tokens[k] * math.prod(row[c] / members[c] for row, c in zip(rows, slots, strict=True))
                )
                for k, (frame, slots) in enumerate(items)
            ]
            fresh = frames_prior(learner, [*frames, word], words) / frames_prior(learner, frames, words)
            options.append(
                learner.alpha_l * fresh * math.prod(sum(row) / (sum(members) + learner.alpha_c) for row in rows)
            )
            item = np.argmax(options)
        if is_new := item == len(items):
            items.append((word, []))
        for slot, x in enumerate(own):
            if is_new:
                items[item][1].append(category := np.argmax(weights(x)))
                if category == len(categories):
                    categories.append([])
                    members.append(0)
                members[category] += 1
            labels.append(items[item][1][slot])
            categories[labels[-1]].append(x)
        tokens[item] += 1
        chosen.append(item)
    return canonical(chosen), canonical(labels)


@pytest.mark.parametrize(
    "learner",
    [
        InfiniteMixture(inference="greedy", alpha_c=3, nu_0=1.5),
        LexicalDistributional(inference="greedy", alpha_c=3, nu_0=1.5, alpha_l=30, phonotactics=True),
    ],
    ids=["imm", "lexical"],
)
def test_greedy_equals_its_slow_twin(learner):
    rng = np.random.default_rng(0)
    words = rng.choice(["b_", "b_", "_d_", "d"], 16).tolist()
    values = rng.normal(rng.choice([-6, 0, 6], ("".join(words).count("_"), 2)), 0.5)
    items, labels = slow_greedy(learner, words, values)
    assert 2 < len(set(labels)) < len(labels) - 2
    found = state_of(learner.fit(sounds(values, words), rng))
    assert found == (labels if isinstance(learner, InfiniteMixture) else (items, labels))


def test_steps_and_room_change_nothing(monkeypatch):
    """Here the heap is collected again and again, and categories outgrow their arrays."""
    learner = LexicalDistributional(inference="particles", particles=30, alpha_l=1e3, alpha_c=1e4, s_0=1e3)
    sample = vowel_lexicon("all").draw(1, 300)
    fit = learner.fit(sample, np.random.default_rng(0))
    assert len(fit["categories"]["category"]) > 16
    monkeypatch.setattr(inference, "HEARINGS_PER_STEP", 7 * 30)
    monkeypatch.setattr(heap.empty_heap, "__defaults__", (5_000_000,))
    again = learner.fit(sample, np.random.default_rng(0))
    assert state_of(again) == state_of(fit)
    assert again["traces"]["value"].tolist() == fit["traces"]["value"].tolist()


@pytest.mark.parametrize(
    ("parameters", "unused"),
    [
        ({"particles": 5}, "particles"),
        ({"inference": "greedy", "particles": 5}, "particles"),
        ({"inference": "particles", "iterations": 5}, "iterations"),
        ({"phonotactics": True, "alpha_consonant": 5}, "alpha_consonant"),
        ({"alpha_bigram": 5}, "alpha_bigram"),
    ],
)
def test_a_parameter_that_cannot_apply_is_refused(parameters, unused):
    with pytest.raises(ValueError, match=f"{unused} applies only with"):
        LexicalDistributional(**parameters)
