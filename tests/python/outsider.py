"""What a backend's author does with an installed Tenon."""

import shutil

import installed
from command import succeed
from tree import BUILD_DIR


def install(folder):
    """Gives the prefix of a moved install that has the CPU plugin alone, and knn."""
    prefix = installed.install_and_move(folder, name="moved prefix")
    shutil.copy(BUILD_DIR / "bin" / "knn", prefix / "bin")
    return prefix


def build_plugin(source, build, prefix):
    installed.build_project(
        source, build, "-DCMAKE_C_FLAGS=-Werror", f"-DCMAKE_PREFIX_PATH={prefix}"
    )


def knn(prefix, **env):
    """The device and the answer that knn prints for a few images."""
    lines = succeed(prefix / "bin" / "knn", "--limit", "40", cwd="/", env=env).splitlines()
    return lines[0].removeprefix("device: "), lines[-1]
