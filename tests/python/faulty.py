"""The two faulty plugins of tests/cli/check, each with one fault or none."""

from tree import BUILD_DIR

LIBRARY = BUILD_DIR / "tests" / "libtenon-faulty.so"
GRAPH_LIBRARY = BUILD_DIR / "tests" / "libtenon-faulty-graphs.so"


def section(fault="none", library=LIBRARY):
    return f"[backend.faulty]\nlibrary = {library}\nfault = {fault}\n"


def flags(folder, fault="none", more="", library=LIBRARY):
    """The flags of `tenon` that choose it."""
    config = folder / f"{fault}.ini"
    config.write_text(f"{section(fault, library)}{more}\n")
    return "--config", config, "--device", "faulty"
