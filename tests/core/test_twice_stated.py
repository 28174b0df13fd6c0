"""Facts that two parts must each state, because neither may call the other's private code."""

import re

from tree import SOURCE_DIR

LIBRARIES = ["core", "graph", "layers", "collective", "io", "onnx", "isolate"]
LITERAL = r'"((?:[^"\\\n]|\\.)*)"'


def literals_in(path):
    """Its string literals, with neighbours joined as the compiler joins them."""
    code = re.sub(r"/\*.*?\*/|'\\?\"'", "", path.read_text(), flags=re.DOTALL)
    return re.findall(LITERAL, re.sub(r'"\s*\n\s*"', "", code))


def test_each_phrase_that_python_rewords_is_in_a_message():
    table = (SOURCE_DIR / "python/extension/advice.c").read_text()
    phrases = re.findall(rf"^    {{{LITERAL}", table, re.MULTILINE)
    sources = [path for folder in LIBRARIES for path in (SOURCE_DIR / folder).rglob("*.[ch]")]
    messages = "\n".join(literal for path in sources for literal in literals_in(path))
    assert phrases
    assert not [phrase for phrase in phrases if phrase not in messages]


def test_the_cpu_plugin_knows_each_launcher_that_the_core_knows():
    table = (SOURCE_DIR / "collective/launch.c").read_text()
    rows = re.findall(r'^    \{"(\w+)", "?(\w+)"?, [^,]+, (true|false)\}', table, re.MULTILINE)
    signs = {count if goes_by_count == "true" else rank for rank, count, goes_by_count in rows}
    assert signs
    assert signs <= set(literals_in(SOURCE_DIR / "plugins/cpu/affinity.c"))
