"""Starts the `tenon` command, which is a C program inside the package."""

import os
import signal
import sys

from tenon import _backends, _core

SYSTEM_DROP_INS = "/etc/tenon/backends.d"


def main() -> None:
    """Replaces this process with the command, so its signals and exit status are the command's."""
    package = os.path.dirname(_core.__file__)
    program = os.path.join(package, "bin", "tenon")
    in_build_tree = os.path.join(package, "..", "..", "bin", "tenon")
    if not os.path.exists(program) and os.path.exists(in_build_tree):
        program = in_build_tree

    environment = dict(os.environ)
    if folders := _nameable_folders():
        # The system's folder and the user's come later, and so they win, as they do in Python.
        folders += filter(os.path.isdir, [SYSTEM_DROP_INS])
        folders += filter(None, [environment.get("TENON_BACKENDS_PATH")])
        environment["TENON_BACKENDS_PATH"] = ":".join(folders)

    # Python ignores these, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execve(program, [program, *sys.argv[1:]], environment)
    except OSError as error:
        sys.exit(f"tenon: cannot run {program}: {error.strerror}")


def _nameable_folders() -> list[str]:
    folders = []
    for folder in _backends.announced_folders():
        if ":" in folder:
            _backends.warn(f"the drop-in folder {folder} is skipped: its path has a colon")
        else:
            folders.append(folder)
    return folders
