"""The errors of the file system, as the exceptions that Python's own functions raise for them."""

from __future__ import annotations

import errno
import os

from tenon._core import FileError


class MissingFileError(FileError, FileNotFoundError):
    """A file, or a folder on its path, does not exist."""


class FilePermissionError(FileError, PermissionError):
    """The system forbids this use of a file."""


class FolderError(FileError, IsADirectoryError):
    """The path names a folder."""


class NotAFolderError(FileError, NotADirectoryError):
    """A part of the path is no folder."""


_CLASSES: dict[int, type[FileError]] = {
    errno.ENOENT: MissingFileError,
    errno.EACCES: FilePermissionError,
    errno.EPERM: FilePermissionError,
    errno.EISDIR: FolderError,
    errno.ENOTDIR: NotAFolderError,
}


def _code_in(message: str) -> int | None:
    """The C library gives the system's reason only in words, which end its message."""
    if message.endswith("got a directory"):
        return errno.EISDIR
    codes = (code for code in errno.errorcode if message.endswith(f": {os.strerror(code)}"))
    return next(codes, None)


class SystemErrors:
    """Within it, a FileError gets its `errno`, and the subclass of OSError that goes with that."""

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if type(error) is FileError and (code := _code_in(str(error))):
            specific = _CLASSES.get(code, FileError)(str(error))
            specific.errno = vars(specific)["errno"] = code  # a pickle keeps only the second
            raise specific from None
