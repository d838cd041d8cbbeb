"""CHAT: its codes, its speakers, and the order of its files."""

import pytest
from rustling.chat import CHAT

from learners.errors import InputError
from tests.storage.corpora.examples import chat, load, notes, words_of


@pytest.mark.parametrize(
    ("tier", "words", "counted"),
    [
        ("el ↫p-p↫pato .", "el pato", "Stuttered sounds left out: 1"),
        ("ya [x 2] <el pato> [x 2] .", "ya ya el pato el pato", "Repetitions written out: 2"),
        ("pa [: el pato] [x 2] .", "el pato el pato", "Replacements made: 1"),
        ("<la <la> [/] pata> [//] el pato .", "el pato", "words left out: 3"),
        ("(es)tá el pato .", "está el pato", "Shortened words read in full: 1"),
        ("&-eh &+pa el &=ríe pato .", "el pato", "Fillers and fragments left out: 2"),
        ("0el pato agua@sl .", "pato", "Unspoken words left out: 2"),
        ("el$det pato@f$n a_ver .", "el pato aver", "Marks inside words dropped: 1"),
        ("+< ⌈el⌉ (1.5) ∆pa:^to∆ ↗ [= duck] [+ x] +... \x151_2\x15", "el pato", "Speakers: MOT (Mother) 1"),
        ("[- spa] el pato@s:spa .", "el pato", "Speakers: MOT (Mother) 1"),
        ("el\npato .", "el pato", "Speakers: MOT (Mother) 1"),
    ],
)
def test_codes_are_no_words_and_are_counted(tmp_path, tier, words, counted):
    corpus = load(tmp_path, "a.cha", chat(tier))
    assert words_of(corpus) == [words]
    assert counted in notes(corpus)


@pytest.mark.parametrize(
    ("tier", "reason"),
    [
        ("[- eng] the duck .", "another language"),
        ("el duck@s .", "another language"),
        ("el duck@s:eng$n .", "another language"),
        ("xxx [/] el pato .", "unintelligible speech"),
        ("el xx .", "unintelligible speech"),
        ("0 [=! ríe] .", "having no words"),
        ("el pato> [/] ya .", "a malformed line"),
        ("el [: pato .", "a malformed line"),
        ("<<ya> [x 99]> [x 99] .", "a malformed line"),
        ("*MOT el pato .", "a malformed line"),
    ],
)
def test_an_unusable_utterance_is_skipped_with_its_reason(tmp_path, tier, reason):
    corpus = load(tmp_path, "a.cha", chat("ya .", tier))
    assert (words_of(corpus), corpus.account.skipped[7][0]) == (["ya"], reason)


def test_the_usual_codes_are_read_as_rustling_reads_them(tmp_path):
    text = chat(
        "el [/] el pato [: gato] (.) come [*] .",
        "<no es> [//] es &-eh un [e] pez [!] &*CHI:ya ?",
        '+" dame [:: deme] <la taza> [>] 0de ahí [% aparte] .',
        "<un oso> [: osito] [///] gua@o (es)tá !",
    )
    expected = [" ".join(words[:-1]) for words in CHAT.from_strs([text], strict=False).words(by_utterance=True)]
    assert words_of(load(tmp_path, "a.cha", text)) == expected


PEOPLE = [
    ("MOT", "Mother", "16;02."),
    ("AUN", "Relative", ""),
    ("BIG", "Sister", "21;"),
    ("KID", "Visitor", "6;"),
    ("BEB", "Target_Child", "0;11.20"),
    ("TVS", "Media", "35;"),
    ("DOL", "PlayRole", ""),
    ("UNK", "Unidentified", ""),
]


@pytest.mark.parametrize(
    ("reading", "heard"),
    [
        ({}, "mot aun big"),
        ({"speakers": ("children",)}, "kid beb"),
        ({"speakers": ("media", "Dol")}, "tvs dol"),
        ({"min_months": 11, "max_months": 11}, "mot aun big"),
    ],
)
def test_roles_and_ages_tell_adults_from_children_and_things(tmp_path, reading, heard):
    text = chat(*(f"*{code}:\t{code} ." for code, _, _ in PEOPLE), people=PEOPLE)
    assert words_of(load(tmp_path, "a.cha", text, **reading)) == heard.split()


def test_a_speaker_who_is_never_heard_is_named(tmp_path):
    assert "never heard: FTA" in notes(load(tmp_path, "a.cha", chat("ya ."), speakers=("MOT", "FTA")))


def test_an_age_limit_needs_an_age(tmp_path):
    with pytest.raises(InputError, match="giving none"):
        load(tmp_path, "a.cha", chat("ya ."), max_months=12)


def test_files_come_by_child_and_then_by_age(tmp_path):
    visits = [
        ("Zoe", "1;00.20", "tres"),
        ("Ana", "0;03.", "cuatro"),
        ("Zoe", "1;00.03", "dos"),
        ("Zoe", "0;09.", "uno"),
    ]
    for number, (child, age, word) in enumerate(visits):
        people = [("MOT", "Mother", ""), ("CHI", f"{child} Target_Child", age)]
        load(tmp_path, f"visits/{number}.cha", chat(f"{word} .", people=people))
    assert words_of(load(tmp_path, "visits")) == ["uno", "dos", "tres", "cuatro"]
