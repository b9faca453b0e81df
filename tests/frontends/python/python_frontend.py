"""What the tests of Triton, Numba and llvmlite share."""

import importlib.util

from built import chosen, manifest
from frontend import (
    assemble,
    assert_conforms_everywhere,
    assert_report_names,
    assert_takes_work_on_blackwell,
    home,
)

TARGETS = {target: int(target.strip("sm_af")) for target in sorted(set(map(home, manifest())))}


def functions_at_home(target, accept=lambda function: True):
    return chosen(lambda function: home(function) == target and accept(function))


def batches(functions, size=40):
    return [functions[first : first + size] for first in range(0, len(functions), size)]


def arguments(function, variable):
    """Constants where a parameter needs one, and otherwise what `variable` gives for it."""
    lengths = {param.get("length_param") for param in function["params"]}
    for param in function["params"]:
        if "immediates" in param:
            yield param["immediates"][0]
        else:
            yield 4 if param["name"] in lengths else variable(param)


def call_text(function, variable):
    listed = ", ".join(map(str, arguments(function, variable)))
    return f"tn.{function['name'].removeprefix('tenon_')}({listed})"


def import_source(text, folder):
    """Both compilers read a kernel's source from its file."""
    path = folder / "generated.py"
    path.write_text(text)
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def check_cases(frontend, modules, target, folder):
    """Assembles and simulates each case's PTX, and runs those for Hopper where there is a GPU."""
    assert ("clusterlaunchcontrol.try_cancel" in modules["work_loop"]) == (target == "sm_100a")
    cubins = {name: assemble(ptx, target, f"{frontend}_{name}") for name, ptx in modules.items()}
    if target == "sm_100a":
        assert_takes_work_on_blackwell(cubins["work_loop"], folder)
        return
    assert_conforms_everywhere(cubins.values(), set(modules), folder)
    if frontend != "llvmlite":  # whose IR has no source
        source = f"{frontend}_cases.py"
        assert_report_names(cubins["ranks_and_barriers"].with_suffix(".ptx"), source, folder)
