"""`tenon new-plugin` writes a whole project, or nothing."""

import pytest

from command import TENON, tenon, tenon_json

BAD_NAMES = ["", "Acme", "1st", "a b", "a.b", "a/b", "../up", "a:0", "é", "a" * 33, "cpu", "auto"]


@pytest.mark.parametrize("name", BAD_NAMES)
def test_a_bad_name_is_refused(tmp_path, name):
    result = tenon("new-plugin", name, tmp_path / "project", status=2)
    assert result.stdout == ""
    assert "cannot be a backend's name" in result.stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("kept", ["CMakeLists.txt", ".hidden"])
def test_a_folder_that_holds_anything_is_left_alone(tmp_path, kept):
    (tmp_path / kept).write_text("mine")
    result = tenon("new-plugin", "acme", tmp_path, status=1)
    assert "not empty" in result.stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {kept: "mine"}


def test_the_next_steps_are_lines_of_their_own(tmp_path):
    lines = tenon("new-plugin", "acme", tmp_path).stdout.splitlines()
    assert {"  cmake --build build", "  pip install ."} <= set(lines)
    assert [line for line in lines if "\\n" in line] == []


@pytest.mark.parametrize("inside", ["", "below"])
def test_a_file_is_no_folder(tmp_path, inside):
    (tmp_path / "file").write_text("mine")
    result = tenon("new-plugin", "acme", tmp_path / "file" / inside, status=1)
    assert "Not a directory" in result.stderr
    assert (tmp_path / "file").read_text() == "mine"


@pytest.mark.parametrize("language", ["", "C", "cpp", "go"])
def test_an_unknown_language_is_refused(tmp_path, language):
    result = tenon("new-plugin", "--language", language, "acme", tmp_path / "project", status=2)
    assert "expected c, c++ or rust" in result.stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(("language", "too_large"), [("c", "acme.c"), ("rust", "src/tenon.rs")])
def test_a_failed_write_leaves_no_file(tmp_path, language, too_large):
    limited = 'trap "" XFSZ; ulimit -f 4; exec "$@"'  # the first files fit
    words = ["new-plugin", "--graph"] if language == "c" else ["new-plugin"]
    words += ["--language", language, "acme", tmp_path]
    result = tenon("-c", limited, "bash", TENON, *words, program="bash", status=1)
    assert f"{too_large}: File too large" in result.stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("inside", ["", "new/deeper/"])
def test_an_empty_or_new_folder_gets_the_project(tmp_path, inside):
    folder = tmp_path / inside
    files = tenon_json("new-plugin", "my-npu_2", f"{tmp_path}/{inside}")["files"]
    written = {path.name: path.read_text() for path in folder.iterdir()}
    common = {"CMakeLists.txt", "README.md", "pyproject.toml"}
    assert written.keys() == {*common, "my-npu_2.c", "my-npu_2.ini"}
    assert len(files) == len(written)
    assert len(written["my-npu_2.c"].splitlines()) <= 100
    assert [name for name, text in written.items() if "@NAME@" in text or "@PACKAGE@" in text] == []
