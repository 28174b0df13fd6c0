"""Runs the examples as a user would: on the CPU, unless `env` says otherwise."""

from command import tenon
from tree import BUILD_DIR


def run(name, *flags, env=None, **options):
    words = [flag if isinstance(flag, bytes) else str(flag) for flag in flags]
    env = {"TENON_DEVICE": "cpu", **(env or {})}
    return tenon(*words, program=BUILD_DIR / "bin" / name, env=env, **options)


def complaint(name, *flags, **options):
    """The one line of a run that fails."""
    result = run(name, *flags, status=1, **options)
    assert len(result.stderr.splitlines()) == 1, result.stderr
    assert not {"correct", "perplexity"} & set(fields(result.stdout))
    return result.stderr


def fields(text):
    """The lines `name: value`."""
    return dict(line.split(": ", 1) for line in text.splitlines() if ": " in line)
