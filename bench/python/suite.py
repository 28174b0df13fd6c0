"""The Python package: a tiny op and starting beside NumPy, and a training step beside C."""

from bench import report
from bench.python import overhead, training
from bench.settings import Settings


def run(settings: Settings) -> str:
    return report.targets([*overhead.rows(settings), *training.rows(settings)])
