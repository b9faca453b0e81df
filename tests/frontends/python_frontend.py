"""What every Python compiler must show."""

import functools
import importlib.util
import itertools
import os
import re
import runpy
import struct

import pytest
import tenon
from built import BUILD, SOURCE, chosen, manifest
from frontend import (
    CASES,
    assemble,
    assert_conforms_on,
    assert_no_calls,
    assert_report_names,
    assert_takes_work_on_blackwell,
    home,
)

IS_NEWEST = os.environ.get("TENON_PYTHON_TOOLS") == "dsl"
TARGETS = {target: int(target.strip("sm_af")) for target in sorted(set(map(home, manifest())))}


def functions_at_home(target, accept=lambda function: True):
    return chosen(lambda function: home(function) == target and accept(function))


def one_of_each_shape(accept=lambda function: True):
    """Hopper functions that have, between them, every library and kind of parameter and result.

    An adapter knows nothing else about a function.
    """
    seen, sample = set(), []
    for function in sorted(manifest(), key=lambda function: len(function["name"])):
        shapes = {function["library"], str(function["result"])}
        for param in function["params"]:
            shapes.add((param["type"], param["passing"], "immediates" in param, "length" in param))
        is_plain = "setmaxnreg" not in function["name"] and function["family"] != "control"
        if home(function) == "sm_90a" and is_plain and accept(function) and not shapes <= seen:
            seen |= shapes
            sample.append(function)
    return sample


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


_numbers = itertools.count()


def import_source(text, folder):
    """The compilers read a kernel's source from its file."""
    path = folder / f"generated_{next(_numbers)}.py"
    path.write_text(text)
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def assemble_any(ptx, target, name):
    """Warp and the newest Triton write PTX 9.4, which only that Triton's ptxas reads."""
    if re.search(r"\.version 9\.[1-9]", ptx):
        ptxas = sorted(BUILD.glob("tools/dsl/lib/*/*/triton/backends/nvidia/bin/ptxas*"))[-1]
        return assemble(ptx, target, name, ptxas)
    return assemble(ptx, target, name)


def run_example(frontend, name):
    runpy.run_path(str(SOURCE / f"bindings/{frontend}/example/{name}.py"), run_name="__main__")


class Conformance:
    """A subclass has the frontend's `name`, the `source` of its cases, and `case_ptx`."""

    cases = CASES

    @classmethod
    @functools.cache
    def cubin(cls, case, target):
        return assemble_any(cls.case_ptx(case, TARGETS[target]), target, f"{cls.name}_{case}")

    def test_cases_pass(self, backend, tmp_path):
        cubins = {self.cubin(case, "sm_90a") for case in self.cases}
        assert_conforms_on(backend, cubins, self.cases, tmp_path)

    def test_the_work_loop_takes_work_on_blackwell(self, tmp_path):
        cubin = self.cubin("work_loop", "sm_100a")
        assert "clusterlaunchcontrol.try_cancel" in cubin.with_suffix(".ptx").read_text()
        assert_takes_work_on_blackwell(cubin, tmp_path)

    def test_a_report_names_the_source_line(self, tmp_path):
        ptx = self.cubin("ranks_and_barriers", "sm_90a").with_suffix(".ptx")
        assert_report_names(ptx, self.source, tmp_path)


class Adapter(Conformance):
    """`ptx_of(lines, folder, sm, checked)` builds `kernel(a, b, c: u64, n: i32, x: f32)`.

    It has 32 threads, and `shared` is an address. `array` declares a thread's own array of zeros.
    """

    def run(self, lines, folder, **options):
        """Gives the 16 bytes at each of the three addresses."""
        device = tenon.Simulator()
        module = device.load(self.ptx_of(lines, folder, **options))
        buffers = [device.upload(bytes(16)) for _ in range(3)]
        kernel = module.kernel("kernel", "ptr, ptr, ptr, i32, f32")
        kernel(*buffers, -5, 2.5, grid=1, block=32, shared_bytes=2048)
        return [buffer.read() for buffer in buffers]

    def test_values_arrive(self, tmp_path):
        lines = f"""
{self.array("words", "u32", 4)}
if tn.tid_x() == tn.laneid() * tn.ntid_x():
    tn.st_shared_u64(shared, n)
    tn.st_shared_u32(address=shared + 8, value=-2)
    tn.red_global_add_f64(b, x)
    tn.mbarrier_init_if(n, shared + 16, tn.CLC_RESPONSE_BYTES)
    tn.st_shared_u32(shared + 12, tn.mbarrier_test_wait_parity(shared + 16, 1))
    tn.ld_shared_v4_u32(words, shared)
    tn.st_global_v4_u32(a, words)
    peer = tn.map_shared_rank(tn.shared_address(tn.shared_pointer(shared)), 0)
    tn.st_global_u64(c, tn.ld_peer_u32(peer))"""
        assert self.run(lines, tmp_path) == [
            struct.pack("qiI", -5, -2, 1),
            struct.pack("d8x", 2.5),
            struct.pack("Q8x", 2**32 - 5),
        ]

    def test_each_shape_of_function_inlines(self, tmp_path):
        lines = {}
        functions = one_of_each_shape(lambda function: function["name"] != "tenon_dynamic_shared")
        for function in functions:

            def variable(param):
                if param["passing"] == "value":
                    return {"ptr": "a", "float": "x", "double": "x"}.get(param["llvm"], "n")
                name = f"{param['type']}_{param.get('length', 64)}"
                lines[self.array(name, param["type"], param.get("length", 64))] = None
                return name

            call, result = call_text(function, variable), function["result"]
            store = "f64" if result and result["llvm"] in ("float", "double") else "u64"
            lines[
                f"tn.red_global_add_{store}(b, {call})"
                if result and result["llvm"] != "ptr"
                else call
            ] = None
        assert len(functions) > 25
        assert_no_calls(self.ptx_of("\n".join(lines), tmp_path))

    def test_a_barrier_between_two_branches_stays_one(self, tmp_path):
        lines = "first = tn.tid_x() == tn.ctaid_x()\nif first:\n    tn.st_global_u32(a, 1)\n"
        lines += "tn.cluster_sync()\nif first:\n    tn.st_global_u32(b, 2)"
        assert self.ptx_of(lines, tmp_path).count("barrier.cluster.wait") == 1

    def test_a_loop_with_a_barrier_is_not_copied_into_a_branch(self, tmp_path):
        lines = """
first = tn.tid_x() == tn.ctaid_x()
for i in range(n * n):
    if first:
        tn.red_global_add_u32(a, 1)
    else:
        tn.red_global_add_f32(b, x)
    tn.sync_threads()
tn.red_global_add_u32(c, 1)"""
        first, others, _ = self.run(lines, tmp_path)
        assert (first[:4], others[:4]) == (struct.pack("I", 25), struct.pack("f", 25 * 31 * 2.5))

    def test_a_checked_hang_explains_itself(self, tmp_path, monkeypatch):
        monkeypatch.setenv("TENON_WAIT_LIMIT_MS", "50")
        lines = """
tn.mbarrier_init_if(tn.elect_sync(-1), shared, 1)
tn.sync_threads()
tn.mbarrier_arrive_expect_tx_if(tn.elect_sync(-1), shared, 24)
tn.mbarrier_wait_parity(shared, 0)
tn.red_global_add_f32(a, x)
tn.st_global_u32(b, n)
tn.st_global_u32(c, n)"""
        with pytest.raises(tenon.Error, match="(?s)a wait outlasted its limit.*and 24 bytes"):
            self.run(lines, tmp_path, checked=True)

    @pytest.mark.parametrize(
        ("line", "sm", "cause"),
        [
            ("tn.cluster_sync()", 80, "tenon_cluster_sync is not available on sm_80; it needs"),
            ("tn.setmaxnreg_inc(233)", 90, "registers is 233; it must be one of 24, 32"),
            ("tn.st_shared_u32(0, x)", 90, "; it must be u32"),
            ("tn.st_global_u32(n, 0)", 90, "; it must be a pointer or a 64-bit address"),
            ("tn.wgmma_fence_f32(words, 4)", 90, "; it must be a contiguous array of f32"),
            ("tn.cluster_synch()", 90, "cluster_synch"),
        ],
    )
    def test_misuse_is_a_compile_error(self, line, sm, cause, tmp_path):
        with pytest.raises(Exception, match=re.escape(cause)):
            self.ptx_of(f"{self.array('words', 'u32', 4)}\n{line}", tmp_path, sm=sm)
