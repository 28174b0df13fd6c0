"""The gpt2 example's tokenizer, on vocabularies made to show each decision."""

import itertools
import os

import numpy as np
import pytest

from tests.examples.tiny_gpt2 import END, Model


def pieces(folder, merges, data):
    """The bytes of each token that the program makes of `data`."""
    sizes = {"n_embd": 3, "n_layer": 1, "n_positions": len(data)}
    model = Model(folder, merges, **sizes).recite([])
    return [model.tokens[token] for token in model.ids(data, 1)[:-1]]


@pytest.mark.parametrize(
    "words",
    [
        "Hello|,| world|!?",
        "it|'s| we|'ll| I|'m| he|'d| they|'ve| you|'re| don|'t",
        "IT|'|S| o|'|clock| '|s|'s|ay",
        "x|86|_|64| 3|.|14| ²½٣",
        "a|  | b|\t|c|\n|\n|d| \n| e|  ",
        "a|\r\n |\v|b|\f|\x85|.",
        "a|\u00a0|\u00a0|b|\u3000|\u2028|c|.\u180e\u200b\x1c.",
        "Утро|,| 東京の天気|。|مرحبا| café",
        "e|\u0301|t| 👩\u200d🚀🎉!|go",
        f"a| |{END}|{END}| b|.|{END}|.",
        "a|\udcff|b| |\udce8|\udcaa|語| c|\udced|\udca0|\udc80|\udcf0|\udc9f",
    ],
    ids=ascii,
)
def test_the_split_into_words(tmp_path, words):
    """Any two neighbours merge here, so a token ends only where a word does."""
    parts = words.replace(END, "§").split("|")
    expected = [os.fsencode(part.replace("§", END)) for part in parts]
    data = b"".join(expected)
    cuts = itertools.combinations(range(len(data) + 1), 3)
    merges = {(data[a:b], data[b:c]) for a, b, c in cuts if c - a <= 24}
    assert pieces(tmp_path, sorted(merges), data) == expected


def test_a_part_of_the_special_token_is_ordinary_text(tmp_path):
    assert pieces(tmp_path, [], END[:-1].encode()) == [letter.encode() for letter in END[:-1]]


def test_every_byte_has_its_token(model):
    data = bytes(range(1, 256))
    assert pieces(model.folder, [], data) == [bytes([byte]) for byte in data]
    assert model.score(b"a\0b\0")["tokens"] == "4"


def merged(word, merges):
    """One merge at a time: the best that applies, at its first place."""
    parts = [bytes([byte]) for byte in word]
    while found := [
        (merges.index(pair), at)
        for at, pair in enumerate(itertools.pairwise(parts))
        if pair in merges
    ]:
        at = min(found)[1]
        parts[at : at + 2] = [parts[at] + parts[at + 1]]
    return parts


@pytest.mark.parametrize("seed", range(8))
def test_merges_are_made_in_order(tmp_path, seed):
    rng = np.random.default_rng(seed)
    tokens, merges = [b"a", b"b", b"c"][: 2 + seed % 2], []
    word = b"".join(rng.choice(tokens, 200))
    while len(merges) < 25:
        parts = merged(word, merges)
        at = rng.integers(len(parts) - 1)
        if parts[at] + parts[at + 1] not in tokens:
            merges.append((parts[at], parts[at + 1]))
            tokens.append(parts[at] + parts[at + 1])
    other = b"".join(rng.choice(tokens, 60))
    for data in (word, other, b"a" * 33):
        assert pieces(tmp_path, merges, data) == merged(data, merges)


@pytest.mark.parametrize("text", ["t h\r\nth e\r\n", "#version: 0.2\n\nt h\nth e"])
def test_merges_need_no_version_and_take_either_line_end(model, text):
    (model.folder / "merges.txt").write_bytes(text.encode())
    assert model.ids("the", 1)[0] == model.tokens.index(b"the")
