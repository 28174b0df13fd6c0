"""The files that follow from docs/performance.md."""

from pathlib import Path

from bench import report
from bench.headline import chart, summary
from bench.settings import DOCS, SOURCE_DIR

README, CHART = SOURCE_DIR / "README.md", DOCS / "peers.svg"


def contents(page: str) -> dict[Path, str]:
    """What each file must hold, given the text of that page."""
    readme = README.read_text(encoding="utf-8")
    return {
        README: report.replace_section(readme, "headline", summary.text(page)),
        CHART: chart.draw(page),
    }


def write() -> None:
    for path, text in contents(report.PAGE.read_text(encoding="utf-8")).items():
        path.write_text(text, encoding="utf-8")
