"""The plugin of tests/cli/check/faulty_plugin.c, with one fault or none."""

from binding import BUILD_DIR

LIBRARY = BUILD_DIR / "tests" / "libtenon-faulty.so"


def flags(folder, fault="none", more=""):
    """The flags of `tenon` that choose it."""
    config = folder / f"{fault}.ini"
    config.write_text(f"[backend.faulty]\nlibrary = {LIBRARY}\nfault = {fault}\n{more}\n")
    return "--config", config, "--device", "faulty"
