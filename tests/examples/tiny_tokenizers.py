"""Small tokenizers, as tokenizer.json holds them and as a GGUF file's metadata does."""

import itertools

from gguf import TokenType

from tests.examples.language_model import END, LETTERS, spell

MARK = "▁"
BEGIN = "<|begin|>"


def words_with(number):
    """The pattern in the files of Llama 3 and Qwen 2."""
    contractions = "|".join(f"'{ending}" for ending in ("s", "t", "re", "ve", "m", "ll", "d"))
    letters, signs = r"[^\r\n\p{L}\p{N}]?\p{L}+", r" ?[^\s\p{L}\p{N}]+[\r\n]*"
    return rf"(?i:{contractions})|{letters}|{number}|{signs}|\s*[\r\n]+|\s+(?!\S)|\s+"


def split_by(pattern):
    split = {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated"}
    return [split, {"type": "ByteLevel", "add_prefix_space": False, "use_regex": False}]


BYTE_LEVEL = {"type": "ByteLevel", "add_prefix_space": False}
PRE_TOKENIZERS = {
    "gpt-2": [BYTE_LEVEL],
    "smollm": [{"type": "Digits", "individual_digits": True}, BYTE_LEVEL],
    "llama-bpe": split_by(words_with(r"\p{N}{1,3}")),
    "qwen2": split_by(words_with(r"\p{N}")),
}


def starting_with(text, number):
    return {
        "type": "TemplateProcessing",
        "single": [{"SpecialToken": {"id": text}}, {"Sequence": {"id": "A"}}],
        "special_tokens": {text: {"id": text, "ids": [number]}},
    }


def all_merges(parts, longest=24):
    """Any two neighbours merge, so a token ends only where a word does."""
    cuts = itertools.combinations(range(len(parts) + 1), 3)
    return sorted({(parts[a:b], parts[b:c]) for a, b, c in cuts if c - a <= longest})


class ByteLevel:
    """`merges` are pairs of bytes, best first. Change `json` or `metadata` before writing."""

    def __init__(self, pre="gpt-2", merges=((b"t", b"h"), (b"th", b"e")), more=(), added=()):
        singles = [bytes([byte]) for byte in LETTERS]
        plain = list(dict.fromkeys([*singles, *(a + b for a, b in merges), *more]))
        added = [BEGIN, END, *added]
        self.tokens = plain + [text.encode() for text in added]
        self.begin, self.end = len(plain), len(plain) + 1
        self.start = [self.begin] if pre == "llama-bpe" else []
        self.json = {
            "added_tokens": [{"id": len(plain) + i, "content": t} for i, t in enumerate(added)],
            "normalizer": {"type": "NFC"} if pre == "qwen2" else None,
            "pre_tokenizer": {"type": "Sequence", "pretokenizers": PRE_TOKENIZERS.get(pre)},
            "post_processor": starting_with(BEGIN, self.begin) if self.start else None,
            "model": {
                "type": "BPE",
                "vocab": {spell(token): i for i, token in enumerate(plain)},
                "merges": [[spell(a), spell(b)] for a, b in merges],
                "ignore_merges": pre == "llama-bpe",
            },
        }
        types = [TokenType.CONTROL] * 2 + [TokenType.USER_DEFINED] * (len(added) - 2)
        self.metadata = {
            "model": "gpt2",
            "pre": pre,
            "tokens": [*map(spell, plain), *added],
            "token_type": [int(each) for each in [TokenType.NORMAL] * len(plain) + types],
            "merges": [f"{spell(a)} {spell(b)}" for a, b in merges],
            "bos_token_id": self.begin,
            "eos_token_id": self.end,
        }

    def of_bytes(self, data):
        """The tokens of a text in which nothing merges."""
        return self.start + [self.tokens.index(bytes([byte])) for byte in data]


class SentencePiece:
    """`pieces` are texts with MARK for a space, best first. tokenizer.json has the older form."""

    def __init__(self, pieces, with_bytes=True):
        special = ["<unk>", "<s>", "</s>"]
        named_bytes = [f"<0x{byte:02X}>" for byte in range(256 * with_bytes)]
        self.tokens = [*special, *named_bytes, *pieces]
        self.begin, self.end, self.start = 1, 2, [1]
        cuts = ((piece[:at], piece[at:]) for piece in pieces for at in range(1, len(piece)))
        replace = {"type": "Replace", "pattern": {"String": " "}, "content": MARK}
        self.json = {
            "added_tokens": [{"id": i, "content": text} for i, text in enumerate(special)],
            "normalizer": {
                "type": "Sequence",
                "normalizers": [{"type": "Prepend", "prepend": MARK}, replace],
            },
            "post_processor": starting_with("<s>", 1),
            "model": {
                "type": "BPE",
                "vocab": {token: i for i, token in enumerate(self.tokens)},
                "merges": [f"{a} {b}" for a, b in cuts if a in pieces and b in pieces],
                "unk_token": "<unk>",
                "fuse_unk": True,
                "byte_fallback": with_bytes,
            },
        }
        types = [TokenType.UNKNOWN, TokenType.CONTROL, TokenType.CONTROL]
        types += [TokenType.BYTE] * len(named_bytes) + [TokenType.NORMAL] * len(pieces)
        self.metadata = {
            "model": "llama",
            "tokens": self.tokens,
            "token_type": list(map(int, types)),
            "scores": [-float(i) for i in range(len(self.tokens))],
        }
