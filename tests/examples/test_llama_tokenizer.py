"""The llama example's tokenizers, on vocabularies made to show each decision."""

import itertools
import os

import numpy as np
import pytest

from tests.examples.language_model import END
from tests.examples.tiny_llama import Model, write_json
from tests.examples.tiny_tokenizers import BEGIN, MARK, ByteLevel, SentencePiece, all_merges

FORMS = ["folder", "gguf"]
PIECES = [MARK, *"abcé語", "ab", f"{MARK}a", f"{MARK}ab", "bc", MARK * 2]


def smallest(folder, tokenizer):
    sizes = {"hidden_size": 2, "intermediate_size": 1, "num_hidden_layers": 1}
    heads = {"num_attention_heads": 1, "num_key_value_heads": 1}
    return Model(folder, tokenizer, max_position_embeddings=9999, **sizes, **heads)


def pieces(model, text):
    """The tokens that the program makes of a text."""
    return [model.tokenizer.tokens[token] for token in model.ids(text, 1, "--no-stop")[:-1]]


def assert_splits(folder, pre, form, words):
    expected = [os.fsencode(word) for word in words.split("|")]
    data = b"".join(expected)
    model = smallest(folder, ByteLevel(pre, all_merges(data))).write(form)
    assert [each for each in pieces(model, data) if each != BEGIN.encode()] == expected


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("pre", "words"),
    [
        ("gpt-2", "IT|'|S| it|'s| 12345|(|x|)|\n|\n|y"),
        ("smollm", "it|'s| |1|2|.|٣| a|  |4| b"),
        ("llama-bpe", "IT|'S| it|'ll| |123|45|(x|)\n\n|y| \n| | z"),
        ("llama-bpe", "a|\t語|\u00a0| ..|\udcff|b|\u3000|.\u180e."),
        ("qwen2", "We|'VE| |1|2|3|.é|!\r\n|  "),
    ],
    ids=ascii,
)
def test_the_split_into_words(tmp_path, pre, words, form):
    assert_splits(tmp_path, pre, form, words)


@pytest.mark.parametrize(
    ("pre", "words"),
    [
        ("tekken", "camel|Case| HTTPServer| |1|2|;\n/|it|'s"),
        ("default", "it|'|s| |123|45| |<=|a| b"),
    ],
    ids=ascii,
)
def test_the_split_by_the_other_names_in_gguf_files(tmp_path, pre, words):
    assert_splits(tmp_path, pre, "gguf", words)


@pytest.mark.parametrize("form", FORMS)
def test_only_llama_3_takes_a_word_that_no_merge_makes(tmp_path, form):
    for pre, expected in (("llama-bpe", [BEGIN.encode(), b" ab"]), ("qwen2", [b" ", b"a", b"b"])):
        model = smallest(tmp_path, ByteLevel(pre, more=[b" ab"])).write(form)
        assert pieces(model, " ab") == expected


def test_nfc_composes_characters_and_the_prompt_is_shown_as_given(tmp_path):
    model = smallest(tmp_path, ByteLevel("qwen2")).write_folder()
    assert b"".join(pieces(model, b"e\xcc\x81\xffe\xcc\x81")) == b"\xc3\xa9\xff\xc3\xa9"
    assert model.run("--prompt", "e\u0301", "--tokens", 1).stdout.startswith("e\u0301")


@pytest.mark.parametrize("form", FORMS)
def test_the_longest_added_token_is_cut_out_first(tmp_path, form):
    added = ["<a>", "<a>Ġ b", "he"]
    model = smallest(tmp_path, ByteLevel(added=added)).write(form)
    expected = ["t", "he", "<a>Ġ b", "<a>", END, "<", "a"]
    assert pieces(model, "".join(expected)) == [each.encode() for each in expected]
    model.recite([0, model.tokenizer.tokens.index(added[1].encode())]).write(form)
    assert model.run("--prompt", "!", "--tokens", 1).stdout == f"!{added[1]}\n"


def test_an_added_token_may_take_the_white_space_beside_it(tmp_path):
    tokenizer = ByteLevel(added=["<l>", "<r>"])
    tokenizer.json["added_tokens"][2]["lstrip"] = tokenizer.json["added_tokens"][3]["rstrip"] = True
    found = pieces(smallest(tmp_path, tokenizer).write_folder(), "a \u3000<l> b <r>\n\u00a0c")
    assert found == [b"a", b"<l>", b" ", b"b", b" ", b"<r>", b"c"]


@pytest.mark.parametrize("adds", [True, False])
@pytest.mark.parametrize("pre", ["gpt-2", "llama-bpe"])
def test_a_key_says_whether_a_text_starts_with_a_token(tmp_path, pre, adds):
    model, expected = smallest(tmp_path, ByteLevel(pre)), [BEGIN.encode()] * adds + [b"a"]
    write_json(tmp_path / "tokenizer_config.json", {"add_bos_token": adds, "bos_token": BEGIN})
    assert pieces(model.write_folder(), "a") == expected
    model.write_gguf(metadata={"tokenizer.ggml.add_bos_token": adds})
    assert pieces(model, "a") == expected


def test_a_byte_without_a_token_is_named_and_not_dropped(tmp_path):
    tokenizer = ByteLevel()
    del tokenizer.json["model"]["vocab"]["$"]
    model = smallest(tmp_path, tokenizer).write_folder()
    assert pieces(model, "a#") == [b"a", b"#"]
    assert "the byte 0x24, for which the model has no token" in model.complaint("--prompt", "a$")


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("abc bc", "_ab c _ bc"),
        (" a   語é", "_ _a __ _ 語 é"),
        ("a\nü\udcff", "_a <0x0A> <0xC3> <0xBC> <0xFF>"),
        ("a</s>a</s> a", "_a </s> _a </s> _ _a"),
        ("", ""),
    ],
    ids=ascii,
)
def test_sentencepiece(tmp_path, form, text, expected):
    model = smallest(tmp_path, SentencePiece(PIECES)).write(form)
    assert pieces(model, text) == ["<s>", *expected.replace("_", MARK).split()]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"prepend_scheme": "first", "split": False}, "_a __ c </s> a"),
        ({"prepend_scheme": "always", "split": False}, "_a __ c </s> _a"),
        ({"prepend_scheme": "never", "split": False}, "a __ c </s> a"),
        ({"add_prefix_space": True}, "_a _ _ c </s> _a"),
    ],
    ids=str,
)
def test_the_newer_form_of_sentencepiece(tmp_path, options, expected):
    tokenizer = SentencePiece(PIECES)
    tokenizer.json["normalizer"] = None
    tokenizer.json["pre_tokenizer"] = {"type": "Metaspace", "replacement": MARK, **options}
    model = smallest(tmp_path, tokenizer).write_folder()
    assert pieces(model, "a  c</s>a") == ["<s>", *expected.replace("_", MARK).split()]
    assert pieces(model, " a") == ["<s>", f"{MARK}a"]


def test_a_normalized_added_token_is_found_after_a_space(tmp_path):
    tokenizer = SentencePiece(PIECES)
    tokenizer.json["added_tokens"][2]["normalized"] = True
    model = smallest(tmp_path, tokenizer).write_folder()
    assert pieces(model, "a </s>a") == ["<s>", f"{MARK}a", "</s>", "a"]


def test_a_gguf_file_may_do_without_the_first_space(tmp_path):
    model = smallest(tmp_path, SentencePiece(PIECES))
    model.write_gguf(metadata={"tokenizer.ggml.add_space_prefix": False})
    assert pieces(model, "a a") == ["<s>", "a", f"{MARK}a"]


@pytest.mark.parametrize("form", FORMS)
def test_without_tokens_for_bytes_strangers_are_one_unknown_token(tmp_path, form):
    model = smallest(tmp_path, SentencePiece(PIECES, with_bytes=False)).write(form)
    assert pieces(model, "aüxby") == ["<s>", f"{MARK}a", "<unk>", "b", "<unk>"]


@pytest.mark.parametrize("form", FORMS)
def test_sentencepiece_is_printed_with_its_spaces_and_bytes(tmp_path, form):
    tokenizer = SentencePiece(PIECES)
    script = ["<s>", f"{MARK}a", f"{MARK}ab", "<0xC3>", "<0xBC>", "語", "</s>"]
    model = Model(tmp_path, tokenizer).recite(list(map(tokenizer.tokens.index, script))).write(form)
    for prompt in ("", "a"):
        assert model.run("--prompt", prompt, "--tokens", 9).stdout == "a abü語\n"


def merged(text, ranked):
    """One merge at a time: the one that makes the best piece, at its first place."""
    parts = list(text)
    while found := [
        (ranked.index(a + b), at)
        for at, (a, b) in enumerate(itertools.pairwise(parts))
        if a + b in ranked
    ]:
        at = min(found)[1]
        parts[at : at + 2] = [parts[at] + parts[at + 1]]
    return parts


@pytest.mark.parametrize("seed", range(4))
def test_scores_say_which_pieces_are_made_first(tmp_path, seed):
    rng = np.random.default_rng(seed)
    letters = [MARK, "a", "é"]
    longer = ["".join(each) for n in (2, 3, 4) for each in itertools.product(letters, repeat=n)]
    ranked = letters + [str(each) for each in rng.permutation(longer)[:70]]
    text = "".join(rng.choice(letters, 300))
    model = smallest(tmp_path, SentencePiece(ranked)).write_gguf()
    assert pieces(model, text.replace(MARK, " ")) == ["<s>", *merged(MARK + text, ranked)]
