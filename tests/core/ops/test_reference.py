"""docs/ops.md says what the op table says."""

import re

from tree import SOURCE_DIR


def test_the_reference_has_each_op_once_with_its_dtypes_inputs_and_attributes():
    header = (SOURCE_DIR / "include/tenon/op.h").read_text().replace("\\\n", " ")
    header = re.sub(r' "\s+"', " ", header)  # a long list of attributes is two literals
    table = re.findall(r'X\(\w+, "(\w+)", \d+, \w+, (\w+),\s+"(.*?)",\s+"(.*?)"\)', header)
    assert len(table) + 1 == int(re.search(r"TN_OP_COUNT (\d+)", header)[1])

    page = (SOURCE_DIR / "docs/ops.md").read_text()
    lines = page.split("## Reference")[1].split("\n#")[0].splitlines()
    rows = [[cell.strip() for cell in line.split("|")[1:5]] for line in lines if line[:1] == "|"]
    documented = [
        (name, dtypes.upper(), inputs, attributes)
        for names, dtypes, inputs, attributes in rows[2:]
        for name in names.split()
    ]
    assert sorted(documented) == sorted(table)
