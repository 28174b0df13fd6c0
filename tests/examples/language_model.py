"""What the tiny language models share: running their program, and following their NumPy logits."""

import numpy as np

from tests.examples import programs

END = "<|endoftext|>"
VISIBLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
HIDDEN = [byte for byte in range(256) if byte not in VISIBLE]
LETTERS = {byte: chr(byte) for byte in VISIBLE} | {b: chr(256 + i) for i, b in enumerate(HIDDEN)}


def spell(data):
    return "".join(LETTERS[byte] for byte in data)


class LanguageModel:
    """A subclass has `program`, `path`, `folder`, `context`, `end` and `logits(tokens)`."""

    def run(self, *flags, **options):
        return programs.run(self.program, "--model", self.path, *flags, **options)

    def complaint(self, *flags, **options):
        return programs.complaint(self.program, "--model", self.path, *flags, **options)

    def ids(self, prompt, count, *flags, **options):
        """The program's tokens: the prompt's, and then the new ones."""
        result = self.run("--prompt", prompt, "--tokens", count, "--ids", *flags, **options)
        return list(map(int, result.stdout.split()))

    def score(self, data, *flags, **options):
        """The lines that the program prints about the perplexity of some bytes."""
        path = self.folder / "text"
        path.write_bytes(data)
        return programs.fields(self.run("--perplexity", path, *flags, **options).stdout)

    def continued(self, tokens, count):
        for _ in range(count):
            best = int(self.logits(tokens)[-1].argmax())
            if best == self.end:
                break
            tokens = [*tokens, best]
        return tokens

    def perplexity(self, tokens, context=None, begin=None):
        """Each window starts with `begin` in place of its first token, if that is given."""
        context, losses = context or self.context, []
        for start in range(0, len(tokens) - 1, context):
            window = tokens[start : start + context + 1]
            logits = self.logits([window[0] if begin is None else begin, *window[1:-1]])
            right = logits[np.arange(len(logits)), window[1:]]
            losses.extend(np.log(np.exp(logits).sum(1)) - right)
        return float(np.exp(np.mean(losses)))
