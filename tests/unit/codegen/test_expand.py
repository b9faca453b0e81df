"""`tenon expand`, as the author of an entry uses it."""

import re

from built import SOURCE, TENON, attempt, run


def test_prints_every_variant_of_the_entry():
    text = run(TENON, "expand", "cp_async_ca_4")
    assert text.startswith("# abi/catalog/cp_async.yaml: cp_async_${cache}_${bytes}\n")
    assert re.findall(r"^  ptx: cp\.async\.(c.)\..*, (\d+);", text, re.M) == [
        ("ca", "4"),
        ("ca", "8"),
        ("ca", "16"),
        ("cg", "16"),
    ]


def test_the_manuals_example_is_its_output():
    manual = (SOURCE / "docs/catalog.md").read_text()
    command, output = re.search(r"```console\n\$ tenon (.*?)\n(.*?)```", manual, re.S).groups()
    assert run(TENON, *command.split()) == output


def test_only_leaves_out_the_other_variants():
    text = run(TENON, "expand", "--only", "tenon_gather_tile_i64")
    assert re.findall(r"IndexedRows<(\w+)>", text) == ["int64_t"]


def test_names_the_nearest_function():
    done = attempt(TENON, "expand", "tenon_cluster_synk")
    assert done.returncode == 1 and "the nearest name is tenon_cluster_sync" in done.stderr
