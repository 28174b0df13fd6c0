"""Finds the backends that other wheels announce, by entry points in the group `tenon.backends`.

This runs before every program's first result. It reads the entry points itself, because importing
importlib.metadata takes longer than all the rest of Tenon's start.
"""

from __future__ import annotations

import _thread
import os
import sys

from tenon import _core

GROUP = "tenon.backends"

# Where a package or a folder that is named may have its drop-ins.
_SUBFOLDERS = ("share/tenon/backends.d", "backends.d", "")

_is_announced = False
_announcing_threads: set[int] = set()


def announce() -> None:
    """Adds the announced folders to the runtimes that open from now on. Only the first call does.

    Threads that come together each do the work. With a lock, one that is importing a backend's
    package could wait for another that needs that import to end.
    """
    global _is_announced
    thread = _thread.get_ident()
    if _is_announced or thread in _announcing_threads:
        return
    _announcing_threads.add(thread)
    try:
        for folder in announced_folders():
            try:
                _core.add_drop_in_folder(folder)
            except _core.ConfigError as error:
                warn(f"the drop-in folder {folder} is skipped: {error}")
        _is_announced = True
    finally:
        _announcing_threads.discard(thread)


def announced_folders() -> list[str]:
    """The folders that the entry points name. One that names none gives a warning."""
    folders = []
    for metadata in _metadata_folders():
        for name, target in _entry_points(metadata):
            try:
                folders += _drop_in_folders(target)
            except (Exception, SystemExit) as error:  # the code is another package's
                warn(
                    f"the entry point '{name} = {target}' of {os.path.basename(metadata)} is "
                    f"skipped: {type(error).__name__}: {error}"
                )
    return list(dict.fromkeys(folders))


def warn(message: str) -> None:
    """Warns of a backend that is skipped. That never raises, whatever the warnings' filters are."""
    import warnings

    try:
        warnings.warn(f"tenon: {message}", RuntimeWarning, stacklevel=2)
    except RuntimeWarning as warning:
        print(warning, file=sys.stderr)


def _metadata_folders() -> list[str]:
    """One for each distribution, by name. As with modules, the first on the path hides the rest."""
    found: dict[str, str] = {}
    for place in sys.path:
        try:
            names = os.listdir(place or ".") if isinstance(place, str) else []
        except (OSError, ValueError):
            continue
        for name in names:
            if name.endswith((".dist-info", ".egg-info")):
                project = name.rpartition(".")[0].partition("-")[0].lower().replace(".", "_")
                found.setdefault(project, f"{place or '.'}/{name}")
    return [found[project] for project in sorted(found)]


def _entry_points(metadata: str) -> list[tuple[str, str]]:
    """The names and targets of a distribution's entry points in the group."""
    try:
        with open(f"{metadata}/entry_points.txt", "rb", buffering=0) as file:
            content = file.read()
    except OSError:
        return []
    if GROUP.encode() not in content:
        return []
    points = []
    section = ""
    for line in map(str.strip, content.decode(errors="replace").splitlines()):
        if line.startswith("["):
            section = line.strip("[] ")
        elif section == GROUP and line and not line.startswith(("#", ";")):
            name, _, target = line.partition("=")
            points.append((name.strip(), target.strip()))
    return points


def _drop_in_folders(target: str) -> list[str]:
    """The folders of `package`, or of `module:attribute`, which is a path or returns one."""
    module, _, attributes = map(str.strip, target.partition("[")[0].partition(":"))
    __import__(module)
    value: object = sys.modules[module]
    for attribute in attributes.split(".") if attributes else ():
        value = getattr(value, attribute)
    places = [os.path.abspath(place) for place in _paths(value() if callable(value) else value)]
    folders = [folder for place in places if (folder := _folder_with_drop_ins(place))]
    if not folders:
        raise FileNotFoundError(f"expected a folder with *.ini files, got {', '.join(places)}")
    return folders


def _paths(value: object) -> list[str]:
    if isinstance(value, type(sys)):
        return list(getattr(value, "__path__", ())) or [os.path.dirname(value.__file__ or "")]
    if isinstance(value, (str, bytes, os.PathLike)) and os.fspath(value):
        return [os.fsdecode(value)]
    if isinstance(value, (list, tuple)) and value:
        return [path for item in value for path in _paths(item)]
    raise TypeError(f"expected a package or a path, got {value!r}")


def _folder_with_drop_ins(place: str) -> str | None:
    for subfolder in _SUBFOLDERS:
        folder = os.path.join(place, subfolder) if subfolder else place
        if os.path.isdir(folder) and any(name.endswith(".ini") for name in os.listdir(folder)):
            return folder
    return None
