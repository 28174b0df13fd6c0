"""Made-up GPU toolkits, and configuring a plugin with them."""

import re

import numpy as np

from command import tenon
from tree import SOURCE_DIR

PROJECT = """
cmake_minimum_required(VERSION 3.22)
project(outer C)
add_library(tenon::plugin INTERFACE IMPORTED)
target_include_directories(tenon::plugin INTERFACE {source}/include)
add_subdirectory({source}/plugins/{backend} plugin)
"""
# What CMake would take most of a second to find out.
KNOWN = [
    "-DCMAKE_C_COMPILER_FORCED=ON",
    "-DCMAKE_HAVE_LIBC_PTHREAD=1",
    *(
        f"-DTENON_{name}_LICENSE={SOURCE_DIR}/LICENSE"
        for name in ("CUDA", "HIP", "ROCM_DEVICE_LIBS")
    ),
]
UNSET = ["CUDA_HOME", "CUDA_PATH", "ROCM_PATH", "HIP_PATH", "SOURCE_DATE_EPOCH"]


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def script(path, body):
    write(path, f"#!/bin/sh\n{body}\n").chmod(0o755)
    return path


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)
    return path


def product(folder):
    """The words of a command that needs the BLAS library."""
    np.save(folder / "a.npy", np.eye(4, dtype=np.float32))
    return ["op", "matmul", folder / "a.npy", folder / "a.npy", "-o", folder / "out.npy"]


def read_cache(build):
    return dict(re.findall(r"^(\w+):\w+=(.*)$", (build / "CMakeCache.txt").read_text(), re.M))


class Configured:
    """A plugin as a part of another project in `folder`, where AUTO may leave it out."""

    def __init__(self, folder, backend, *flags, status=0, **env):
        write(folder / "CMakeLists.txt", PROJECT.format(source=SOURCE_DIR, backend=backend))
        self.build = folder / "build"
        words = [f"--unset={name}" for name in UNSET] + [f"{k}={v}" for k, v in env.items()]
        words += ["cmake", "-S", folder, "-B", self.build, "-G", "Ninja", *KNOWN, *flags]
        done = tenon("-E", "env", *words, program="cmake", status=status)
        self.said = " ".join((done.stdout + done.stderr).split())
        self.cache = read_cache(self.build)
        self.rules = "" if status else (self.build / "build.ninja").read_text()
