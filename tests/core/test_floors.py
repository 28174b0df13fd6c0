"""No part of the tree includes or calls one above it, and no headers include each other."""

import graphlib
import re

import pytest

from command import succeed
from tree import BUILD_DIR, SOURCE_DIR

FLOORS = ["base", "config", "runtime", "tensor", "ops"]
PLUGIN_HEADERS = [f"tenon/{path.name}" for path in (SOURCE_DIR / "include/tenon").glob("plugin*.h")]
LAYER_HEADERS = {"autodiff", "trace", "verify", "layers.h"}
HEIGHTS = {f"core/{floor}": height for height, floor in enumerate(FLOORS)}
HEIGHTS |= {"graph": 5, "collective": 6, "layers": 7, "isolate": 7}

# A lower floor declares each of these, and a higher one defines it. The manual lists them.
HOOKS = {
    "formula_parse": "core/ops",
    "graph_kernels_add": "graph",
    "graph_kernels_close": "graph",
    "graph_services": "graph",
    "library_internals": "isolate",
    "op_layers": "layers",
}


def includes_of(path):
    return re.findall(r'^#include ["<](.+?)[">]', path.read_text(), re.MULTILINE)


def public_headers_behind(name):
    names = [each for each in includes_of(SOURCE_DIR / "include" / name) if "tenon/" in each]
    return {name}.union(*map(public_headers_behind, names))


def includes_under(folder):
    suffixes = {".c", ".h", ".cpp", ".hpp", ".cu", ".cuh"}
    files = sorted(path for path in (SOURCE_DIR / folder).rglob("*") if path.suffix in suffixes)
    assert files
    return {path: includes_of(path) for path in files}


@pytest.mark.parametrize("floor", FLOORS)
def test_a_floor_of_the_core_includes_none_above_it(floor):
    above = (
        set(FLOORS[FLOORS.index(floor) + 1 :])
        | LAYER_HEADERS
        | {"tolerance", "graph", "collective", "isolate"}
    )
    for path, names in includes_under(f"core/{floor}").items():
        assert not {name.split("/")[0] for name in names} & above, path


@pytest.mark.parametrize("floor", ["graph", "collective"])
def test_graphs_and_collectives_include_no_floor_above_them(floor):
    above = LAYER_HEADERS | {"tolerance", "isolate", "collective"} - {floor}
    for path, names in includes_under(floor).items():
        assert not {name.split("/")[0] for name in names} & above, path


def floor_of(object_file):
    relative = object_file.partition("/tenon.dir/")[2].removeprefix("./")
    source = relative.removeprefix("__/") if relative.startswith("__/") else f"core/{relative}"
    return next(floor for floor in HEIGHTS if source.startswith(f"{floor}/"))


def test_only_the_hooks_are_called_from_below():
    """A header shows neither the calls of the public API nor who defines what it declares."""
    nm, *objects = (BUILD_DIR / "tests/core/library_objects.txt").read_text().splitlines()
    homes, uses = {}, set()
    for line in succeed(nm, "-A", "-g", "-P", *objects).splitlines():
        object_file, _, rest = line.rpartition(": ")
        symbol, kind = rest.split()[:2]
        if kind in "Uwv":
            uses.add((floor_of(object_file), symbol))
        else:
            homes[symbol] = floor_of(object_file)
    upward = {
        symbol: homes[symbol]
        for floor, symbol in uses
        if homes.get(symbol, floor) != floor
        and HEIGHTS[homes[symbol]] >= HEIGHTS[floor]
        and not symbol.startswith("__")  # a sanitizer's or the compiler's own
    }
    assert upward == HOOKS
    manual = (SOURCE_DIR / "docs/architecture.md").read_text()
    assert not [hook for hook in HOOKS if f"`{hook}`" not in manual]


def test_the_core_knows_no_layer_by_name():
    names = re.findall(r'\.name = "(\w+)"', (SOURCE_DIR / "layers" / "layers.c").read_text())
    folders = {path.parent.name for path in (SOURCE_DIR / "layers").glob("*/*.c")}
    assert set(names) == folders - {"tolerance"}  # verify uses it, and it is no layer itself
    words = re.compile(rf"(?<![a-z])({'|'.join(names)}|custom_gradient)(?![a-z])", re.IGNORECASE)
    # These are names in the plugin ABI. The core passes such events to any layer that takes them.
    services = re.compile(r"\b(tn_trace_event|add_trace_event|trace_clock)\b")
    for path in includes_under("core"):
        assert not words.findall(services.sub("", code_in(path))), path


SYSTEM_ONLY = re.compile(
    r"\b(dladdr1?|dlinfo|dl_iterate_phdr|secure_getenv|getauxval|gettid|malloc_trim|mallopt|prctl"
    r"|syscall|tdestroy|twalk_r|strchrnul|memrchr|mempcpy|sched_[gs]etaffinity|madvise|memfd_create"
    r"|program_invocation\w*|ElfW|Elf(32|64)_\w+|O_PATH|O_TMPFILE|RTLD_DEFAULT|\w+_np|\w+_NP"
    r"|__asm__)\b|\"/(proc|sys)/|<(elf|link|malloc|sys/auxv|sys/syscall|linux/\w+|\w+intrin)\.h>"
)


def code_in(path):
    return re.sub(r"/\*.*?\*/", "", path.read_text(), flags=re.DOTALL)


def files_that_match(pattern):
    folders = ["core", "graph", "layers", "collective"]
    paths = [path for folder in folders for path in includes_under(folder)]
    return {
        str(path.relative_to(SOURCE_DIR)) for path in paths if re.search(pattern, code_in(path))
    }


def test_what_only_linux_or_glibc_has_is_in_one_folder():
    assert {path.rsplit("/", 1)[0] for path in files_that_match(SYSTEM_ONLY)} == {
        "core/base/platform"
    }


def test_shape_rules_and_plans_run_no_op_and_make_no_tensor():
    doing = r"\b(op_apply|op_\w*result|tensor_new\w*|storage_\w+|view_copy|(m|c|re)alloc)\("
    doing += r"|<tenon/(ops|create|tenon)\.h>|\"ops/(run|compose|api)/"
    impure = files_that_match(doing)
    assert "core/ops/run/launch.c" in impure
    pure = ("core/ops/families/", "core/ops/plan.", "core/ops/infer.", "core/ops/attributes.")
    assert not [path for path in impure if path.startswith(pure)]


def test_every_lock_is_one_that_fork_knows():
    waits = r"pthread_(mutex|rwlock|spin|cond|once|atfork)|\b(mtx|cnd|sem)_|call_once"
    assert files_that_match(waits) == {"core/base/lock.c", "core/base/lock.h"}


@pytest.mark.parametrize(
    "folder", ["io", "onnx", "cli", "python/extension", "plugins", "examples", "bench"]
)
def test_everything_else_uses_the_public_headers_alone(folder):
    private = re.compile(r"(core|graph|layers|collective|isolate)/")
    for_plugins = set().union(*map(public_headers_behind, PLUGIN_HEADERS))
    for path, names in includes_under(folder).items():
        own_folders = path.relative_to(SOURCE_DIR).parents[:-1]
        if own_folders[0].name in ("cuda", "hip"):
            own_folders += ("plugins/gpu",)
        for name in names:
            if folder == "plugins" and name.startswith("tenon/"):
                assert name in for_plugins, path
            assert not (name.startswith("../") and private.match(name.lstrip("./"))), path
            if (SOURCE_DIR / "core" / name).exists() or private.match(name):
                assert any((SOURCE_DIR / own / name).exists() for own in own_folders), path


def test_the_headers_of_the_library_have_no_cycle():
    roots = {folder: folder for folder in ["include", "core", "layers"]}
    roots |= dict.fromkeys(["graph", "collective", "isolate"], ".")
    graph = {
        str(path.relative_to(SOURCE_DIR / root)): names
        for folder, root in roots.items()
        for path, names in includes_under(folder).items()
    }
    assert set(graphlib.TopologicalSorter(graph).static_order()) >= set(graph)
