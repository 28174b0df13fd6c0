"""What the C++ and Rust projects declare of the ABI is what the headers say."""

import re

import pytest

from command import TENON, succeed
from tree import SOURCE_DIR

INCLUDE = SOURCE_DIR / "include"
HEADERS = "".join(f"#include <tenon/{h.name}>\n" for h in INCLUDE.glob("tenon/plugin*.h"))


@pytest.fixture(scope="module")
def sys_rs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rust")
    succeed(TENON, "new-plugin", "--language", "rust", "acme", folder)
    return folder / "src" / "sys.rs"


def structs_of(text):
    """The name and the type of each field of each struct."""
    bodies = re.findall(r"^pub struct (\w+) \{\n(.*?)^\}", text, re.DOTALL | re.MULTILINE)
    return {name: re.findall(r"pub (\S+): (.*),\n", body) for name, body in bodies}


def test_rust_has_every_type_and_number_of_the_headers(sys_rs):
    code = succeed("cc", "-E", "-P", f"-I{INCLUDE}", "-x", "c", "-", input=HEADERS)
    types = set(re.findall(r"\b(tn_\w+)(?=;|\)\()", code))
    numbers = set(re.findall(r"\b(TN_\w+) =", code))
    assert {"tn_plugin", "tn_kernel_fn", "tn_op", "TN_OP_ADD", "TN_ERR_SHAPE"} <= types | numbers
    declared = set(
        re.findall(r"^pub (?:struct|type|const) (\w+)", sys_rs.read_text(), re.MULTILINE)
    )
    assert (types | numbers) - declared == set()


def test_rust_has_the_same_sizes_offsets_and_values(sys_rs, tmp_path):
    text = sys_rs.read_text()
    in_c, in_rust = [], []
    for struct, fields in structs_of(text).items():
        # The compiler refuses too few initialisers and too many, so no field is left out.
        in_c.append(f"{{ {struct} all = {{{'{}, ' * len(fields)}}}; show({struct}, sizeof all); }}")
        in_rust.append(f"let all: {struct} = zeroed(); show!({struct}, size_of_val(&all));")
        for field, _ in fields:
            name = field.removeprefix("r#")
            in_c.append(f"show({name}, offsetof({struct}, {name}));")
            in_c.append(f"show({name}, sizeof({struct}::{name}));")
            in_rust.append(f"show!({name}, address(&all.{field}) - address(&all));")
            in_rust.append(f"show!({name}, size_of_val(&all.{field}));")
    for name, value in re.findall(r"^pub const (\w+): \w+ = (.*);", text, re.MULTILINE):
        in_c.append(f"show({name}, {name});")
        in_rust.append(f"show!({name}, {name}{'.0' if value.startswith('tn_') else ''});")

    (tmp_path / "in_c.cpp").write_text(
        f"{HEADERS}#include <cstdio>\n"
        '#define show(name, value) printf(#name " %lld\\n", (long long)(value))\n'
        f"int main() {{ {' '.join(in_c)} }}"
    )
    (tmp_path / "in_rust.rs").write_text(
        f'#[path = "{sys_rs}"] mod sys; use sys::*; use std::mem::*;\n'
        "fn address<T>(of: &T) -> usize { of as *const T as usize }\n"
        'fn line(name: &str, value: i64) { println!("{name} {value}") }\n'
        "macro_rules! show { ($name:tt, $x:expr) => { line(stringify!($name), $x as i64) } }\n"
        f"fn main() {{ unsafe {{ {' '.join(in_rust)} }} }}"
    )
    strict = "-Werror=missing-field-initializers"
    succeed("c++", strict, f"-I{INCLUDE}", "in_c.cpp", "-o", "in_c", cwd=tmp_path)
    succeed("rustc", "--edition=2021", "in_rust.rs", cwd=tmp_path)
    expected = succeed(tmp_path / "in_c").splitlines()
    assert len(expected) > 500
    assert succeed(tmp_path / "in_rust").splitlines() == expected


def test_cxx_guards_every_slot_of_the_plugins_tables(sys_rs):
    structs = structs_of(sys_rs.read_text())
    header = (SOURCE_DIR / "cli/new_plugin/template/cpp/tenon.hpp").read_text()
    tables = ["tn_claim_rule", "tn_graph_backend", "tn_stream_backend", "tn_collective_engine"]
    slots = [
        field
        for table in (*tables, "tn_plugin")
        for field, kind in structs[table]
        if kind.startswith("Option<") or kind.endswith("_fn")
    ]
    assert re.findall(r"^ +TENON_SLOT\((\w+)\)", header, re.MULTILINE) == slots


def test_rust_can_guard_a_function_with_as_many_parameters_as_any_slot(sys_rs):
    slots = re.findall(r'extern "C" fn\(([^()]*)\)', sys_rs.read_text())
    wanted = {slot.count(":") for slot in slots if slot and "..." not in slot}
    guards = re.findall(
        r"^callback!\((.*)\);", (sys_rs.parent / "tenon.rs").read_text(), re.MULTILINE
    )
    assert 6 in wanted
    assert wanted <= {guard.count(":") for guard in guards}
