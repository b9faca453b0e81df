"""The manifest's fragment formulas, those of instructions that no case runs included."""

import itertools
import re

from built import manifest


def fragments():
    for function in manifest():
        for param in function["params"]:
            if "row" in param.get("matrix", {}):
                threads = 128 if function["family"].startswith("wgmma") else 32
                yield function["name"], param, threads


def test_each_element_of_a_matrix_is_in_exactly_one_place():
    layouts = {}
    for name, param, threads in fragments():
        matrix = param["matrix"]
        layouts[threads, matrix["rows"], matrix["columns"], matrix["row"], matrix["column"]] = name
    assert any("tcgen05" in name for name in layouts.values())
    for (threads, rows, columns, row, column), name in layouts.items():
        assert re.fullmatch(r"(thread|[i\d +*/%()])+", row + column), name
        place = eval(f"lambda thread, i: ({row}, {column})".replace("/", "//"))
        held = itertools.product(range(threads), range(rows * columns // threads))
        cells = set(itertools.product(range(rows), range(columns)))
        assert set(itertools.starmap(place, held)) == cells, name


def test_a_fragment_fills_its_registers():
    for name, param, threads in fragments():
        matrix = param["matrix"]
        bits = int(re.search(r"\d+", matrix["element"])[0])
        if matrix["element"].startswith("e"):
            bits = 4 if "mxf4" in name else 8
        register_bits = 64 if param["type"] == "f64" else 32
        assert (
            matrix["rows"] * matrix["columns"] * bits == threads * param["length"] * register_bits
        )
