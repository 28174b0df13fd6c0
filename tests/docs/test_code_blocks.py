"""The code in the README and the manual works.

c       With a main, it is built and run. Bare statements are run inside a main, after their
        page's prelude. Functions alone are compiled.
cpp     The same, but all those without a main share one program, since C++ is slow to compile.
python  It is run, if it imports tenon.
output  What the block before it prints.
ini     `tenon config` accepts it.
sh      The commands of ./dev and tenon that it names exist.
"""

import re
import sys
from dataclasses import dataclass

import pytest

from command import succeed, tenon
from tree import BUILD_DIR, SOURCE_DIR

PAGES = [*sorted(SOURCE_DIR.glob("*.md")), *sorted((SOURCE_DIR / "docs").glob("*.md"))]
HEADERS = [
    "math.h",
    "stdio.h",
    "stdlib.h",
    "string.h",
    "tenon/io.h",
    "tenon/onnx.h",
    "tenon/plugin.h",
    "tenon/plugin_graph.h",
    "tenon/tenon.h",
]
COMPILE = ["cc", "-std=c11", "-Wall", "-Wno-unused", "-Werror", f"-I{SOURCE_DIR}/include"]
LIBRARIES = ["-ltenon-onnx", "-ltenon-io", "-ltenon", "-lm"]
LINK = [f"-L{BUILD_DIR}/lib", f"-Wl,-rpath,{BUILD_DIR}/lib", *LIBRARIES]

# What a page's bare statements take for granted. They may declare the same names again.
PRELUDES = {
    "files.md": """
        tn_named_tensor saved[] = {{"head.weight", tn_ones(TN_SHAPE(2, 3), NULL)},
                                   {"head.bias", tn_ones(TN_SHAPE(2), NULL)}};
        if (tn_save("x.npy", tn_ones(TN_SHAPE(4, 3), NULL)) != TN_OK ||
            tn_save_safetensors("model.safetensors", saved, 2, NULL, 0) != TN_OK) {
            return 1;
        }
    """,
}

# The same for a page's functions.
DECLARATIONS = {
    "weights.md": "#include <tenon/plugin_contents.h>\nextern const tn_host *host;",
    "plugin-graphs.md": "extern const tn_host *host;",
    "plugin-services.md": "#include <tenon/plugin_services.h>\nextern const tn_host *host;",
    "precision.md": "extern const tn_host *host; extern tn_kernel_fn fast_exp, exact_exp;",
    "plugins.md": "extern const tn_host *host; tn_status add_f32(const tn_call *call);",
}


@dataclass
class Block:
    page: str
    line: int
    language: str
    text: str
    output: str | None = None

    def __str__(self):
        return f"{self.page}:{self.line}"

    @property
    def source(self):
        return f'\n#line {self.line + 1} "{self.page}"\n{self.text}'

    @property
    def is_program(self):
        return "int main(" in self.text

    @property
    def is_functions(self):
        return not self.is_program and bool(re.search(r"^\w.*\)\n\{$", self.text, re.MULTILINE))


def read_blocks(page):
    text, blocks = page.read_text(), []
    for match in re.finditer(r"^ *```(\w*)\n(.*?)^ *```$", text, re.MULTILINE | re.DOTALL):
        if match[1] == "output":
            blocks[-1].output = match[2]
        else:
            blocks.append(Block(page.name, text.count("\n", 0, match.start()) + 1, *match.groups()))
    return blocks


BLOCKS = [block for page in PAGES for block in read_blocks(page)]


def each_block(language, holding=""):
    blocks = [block for block in BLOCKS if block.language == language and holding in block.text]
    assert blocks
    return pytest.mark.parametrize("block", blocks, ids=str)


def whole_source(block):
    if block.is_program:
        return block.source
    earlier = [
        b for b in BLOCKS if b.page == block.page and b.line <= block.line and b.is_functions
    ]
    top = "".join(f"#include <{header}>\n" for header in HEADERS) + DECLARATIONS.get(block.page, "")
    top += "".join(each.source for each in earlier)
    if block.is_functions:
        return top
    # An error is a fault of the example, unless it shows one.
    shows_error = block.output is not None and "tn_last_" in block.text
    ending = "" if shows_error else "fputs(tn_last_error(), stderr);"
    return (
        f"{top}\nint main(void) {{ {PRELUDES.get(block.page, '')} {{ {block.source} }} {ending} }}"
    )


@each_block("c")
def test_c_builds_and_runs(block, tmp_path):
    source, program = tmp_path / "example.c", tmp_path / "example"
    source.write_text(whole_source(block))
    if block.is_functions:
        succeed(*COMPILE, "-fsyntax-only", source)
        return
    succeed(*COMPILE, source, "-o", program, *LINK)
    result = tenon(program=program, cwd=tmp_path, env={"TENON_DEVICE": "cpu"})
    if block.output is None:
        assert result.stderr == ""
    else:
        assert result.stdout + result.stderr == block.output


def build_cpp(source, folder):
    (folder / "example.cpp").write_text(source)
    compiler = ["c++", "-std=c++17", *COMPILE[2:]]
    succeed(*compiler, folder / "example.cpp", "-o", folder / "example", *LINK)
    return folder / "example"


@pytest.fixture(scope="module")
def cpp_statements(tmp_path_factory):
    """A program that runs the block which its argument names."""
    blocks = [block for block in BLOCKS if block.language == "cpp" and not block.is_program]
    functions = "".join(block.source for block in blocks if block.is_functions)
    cases = "".join(
        f'if (argv[1] == std::string("{block}")) {{ {block.source} return 0; }}'
        for block in blocks
        if not block.is_functions
    )
    top = "#include <iostream>\n#include <tenon/tenon.hpp>\nusing namespace tenon;"
    source = f"{top}{functions}int main(int, char **argv) {{ {cases} }}"
    return build_cpp(source, tmp_path_factory.mktemp("cpp"))


@each_block("cpp")
def test_cpp_builds_and_runs(block, cpp_statements, tmp_path):
    program = build_cpp(block.source, tmp_path) if block.is_program else cpp_statements
    result = tenon(str(block), program=program, cwd=tmp_path, env={"TENON_DEVICE": "cpu"})
    assert result.stdout + result.stderr == (block.output or "")


@each_block("python", holding="import tenon")
def test_python_runs(block, tmp_path):
    (tmp_path / "example.py").write_text(block.text)
    variables = {"TENON_DEVICE": "cpu", "PYTHONPATH": BUILD_DIR / "python"}
    result = tenon("example.py", program=sys.executable, cwd=tmp_path, env=variables)
    assert (result.stdout, result.stderr) == (block.output or "", "")


@each_block("ini")
def test_a_config_is_accepted(block, tmp_path):
    (tmp_path / "tenon.ini").write_text(block.text)
    assert "[tenon]" in tenon("--config", tmp_path / "tenon.ini", "config").stdout


@each_block("sh")
def test_commands_exist(block):
    patterns = {
        SOURCE_DIR / "dev": r"\./dev ([\w-]+)",
        BUILD_DIR / "bin/tenon": r"(?:^|bin/|=\S+ )tenon(?: --json| --\w+ \S+)* (\w[\w-]*)",
    }
    for program, pattern in patterns.items():
        for name in re.findall(pattern, block.text, re.MULTILINE):
            assert re.search(rf"^ +{name} ", succeed(program, "--help"), re.MULTILINE), name
