"""Tenon as its users get it: installed, and built against."""

from command import succeed
from tree import BUILD_DIR, SOURCE_DIR

CONSUMER = SOURCE_DIR / "tests" / "packaging" / "consumer"


def install_and_move(folder, components=("runtime", "development", "cpu"), name="moved"):
    """Installs the build tree into `folder`, and gives the prefix that it was then moved to."""
    for component in components:
        succeed(
            "cmake", "--install", BUILD_DIR, "--prefix", folder / "first", "--component", component
        )
    return (folder / "first").rename(folder / name)


def build_project(source, build, *flags, targets=("all",)):
    succeed("cmake", "-S", source, "-B", build, "-G", "Ninja", *flags)
    succeed("cmake", "--build", build, "--target", *targets)


def assert_consumers_work(folder, plugin_root):
    """The programs of the consumer project, which must load the CPU plugin of that tree."""
    assert succeed(folder / "in_c", folder / "x.npy", env={"TENON_DEVICE": "cpu"}) == "0 2 4\n"
    assert succeed(folder / "run_model", env={"TENON_DEVICE": "cpu"}) == "-3\n"
    assert succeed(folder / "in_cxx") == f"12\n{plugin_root}/lib/tenon/libtenon-cpu.so\n"
