"""Any text gives a module or a diagnostic."""

import random

from hypothesis import given, settings
from hypothesis import strategies as st

from fuzz.texts import WORDS, compiles, mutant

QUICK = settings(derandomize=True, database=None, deadline=None, max_examples=200)


@QUICK
@given(st.text())
def test_any_characters(text):
    compiles(text)


@QUICK
@given(st.sampled_from(["", "fn f(x, y) ↦ ", "fn f(x"]), st.lists(st.sampled_from(WORDS)))
def test_any_words(start, words):
    compiles(start + " ".join(words))


def test_programs_with_slips():
    outcomes = {compiles(mutant(random.Random(seed))) for seed in range(150)}
    assert outcomes == {True, False}
