"""The tests that the languages whose kernels go through `tenon link` share."""

import os
import re
import shutil

import pytest
import tenon
from built import SOURCE, TENON, attempt, chosen, run
from frontend import (
    CASES,
    MODULES,
    assemble,
    assert_conforms_on,
    assert_no_calls,
    assert_report_names,
    assert_signatures,
    assert_takes_work_on_blackwell,
    home,
)


def example(language, folder, package):
    """A copy of the language's example, with the bindings written into it."""
    shutil.copytree(SOURCE / "bindings" / language / "example", folder, dirs_exist_ok=True)
    run(TENON, "bindings", "--lang", language, "-o", folder / package)
    return folder


def stem(function):
    return function["name"].removeprefix("tenon_")


def uncounted(function):
    """The parameters, less those that a slice's length gives."""
    counts = {param.get("length_param") for param in function["params"]}
    return [param for param in function["params"] if param["name"] not in counts]


def succeeded(done):
    """The output of a process that must have succeeded."""
    assert done.returncode == 0, done.stderr[-4000:]
    return done.stdout


class LinkedFrontend:
    """A subclass has a fixture `project`, and these members.

    name, prelude: the language, and what a source file starts with
    cases, hopper_cases: the source of the five cases, and of those that need sm_90a, by name
    build(project, source, target, *link_options): by the documented route; PTX is the output
    last_ir(project): what the latest build gave to `tenon link`, as text
    calls(kernel, functions): the source of a kernel that calls each
    locked: a kernel `locked(lock, total, rounds)` that counts under a spin lock
    barrier: a kernel with a wrapped `cluster_sync` between two branches on one condition
    """

    def ptx(self, project, source, target, *options):
        return succeeded(self.build(project, source, target, "--fatal-warnings", *options))

    def test_cases_pass_on_hopper(self, backend, project, tmp_path):
        ptx = self.ptx(project, self.cases, "sm_90a")
        assert set(re.findall(r"\.entry (\w+)", ptx)) == CASES
        assert "clusterlaunchcontrol" not in ptx
        cubins = [assemble(ptx, "sm_90a", f"{self.name}_cases")]
        for case, (source, *options) in self.hopper_cases.items():
            ptx = self.ptx(project, source, "sm_90a", *options)
            cubins.append(assemble(ptx, "sm_90a", f"{self.name}_{case}"))
        assert_conforms_on(backend, cubins, CASES | set(self.hopper_cases), tmp_path)
        assert_report_names(cubins[0].with_suffix(".ptx"), r"scratch(/src/lib)?\.\w+", tmp_path)

    def test_the_same_source_gives_blackwell_its_own_instructions(self, project, tmp_path):
        ptx = self.ptx(project, self.cases, "sm_100a")
        assert "clusterlaunchcontrol.try_cancel" in ptx
        assert_takes_work_on_blackwell(assemble(ptx, "sm_100a", f"{self.name}_cases"), tmp_path)

    @pytest.mark.parametrize("target", sorted({home(f) for f in chosen(lambda _: True)}))
    def test_every_function_has_its_definitions_signature_and_inlines(self, project, target):
        functions = chosen(lambda function: home(function) == target)
        # One family to a kernel: a request for work does not link without its begin and end.
        families = {}
        for function in functions:
            families.setdefault(function["family"], []).append(function)
        batches = [
            family[first : first + 40]
            for family in families.values()
            for first in range(0, len(family), 40)
        ]
        source = "".join(self.calls(f"calls_{i}", batch) for i, batch in enumerate(batches))
        ptx = succeeded(self.build(project, self.prelude + source, target))
        assert_signatures(self.last_ir(project), functions)
        assert ptx.count(".entry ") == len(batches)
        assert_no_calls(ptx)

    def test_the_manuals_first_kernel_builds(self, project):
        page = (SOURCE / "docs/frontends" / f"{self.name}.md").read_text()
        source = re.search(f"```{self.name}\n(.*?)```", page, re.S)[1]
        assert ".entry ranks" in self.ptx(project, source, "sm_90a")

    def test_a_barrier_between_two_branches_stays_one(self, project):
        ptx = self.ptx(project, self.prelude + self.barrier, "sm_90a")
        assert ptx.count("barrier.cluster.wait") == 1

    def test_an_instruction_names_its_source_line_and_its_tenon_function(self, project):
        source = self.prelude + self.barrier
        ptx = self.ptx(project, source, "sm_90a")
        (file,) = re.findall(r'\.file\t(\d+) ".*/scratch(?:/src/lib)?\.\w+"', ptx)
        line = source[: source.index("cluster_sync")].count("\n") + 1
        chain = re.findall(r"(?:\t\.loc.*\n)+", ptx[: ptx.index("barrier.cluster.wait")])[-1]
        assert f"\t.loc\t{file} {line} " in chain
        names = [
            bytes(map(int, re.search(rf"{label}:\n\.b8 (.*),0", ptx)[1].split(",")))
            for label in re.findall(r"function_name \$(\w+)", chain)
        ]
        assert b"tenon_cluster_sync" in names

    def test_a_spin_lock_protects_a_counter(self, project):
        ptx = self.ptx(project, self.prelude + self.locked, "sm_90a")
        assert re.search(r"atom\.acquire\.sys\S*\.exch", ptx) and "st.release.sys" in ptx
        assemble(ptx, "sm_90a", f"{self.name}_locked")
        device = tenon.Simulator("sm_90a")
        lock, total = device.upload(bytes(4)), device.upload(bytes(4))
        device.load(ptx).kernel("locked", "ptr, ptr, i32")(lock, total, 3, grid=16, block=1)
        assert int.from_bytes(total.read(), "little") == 48

    def test_link_options_give_a_kernel_its_attributes(self, project):
        options = ["--launch-bounds=128,2", "--cluster-dims=2", "--tensor-map=tma_multicast_load=0"]
        ptx = self.ptx(project, self.cases, "sm_90a", *options)
        header = re.search(r"\.entry tma_multicast_load[^{]*", ptx)[0]
        for text in [".align 64 .b8", "maxntid 128", "minnctapersm 2", "reqnctapercluster 2"]:
            assert text in header
        assert ".local" not in ptx

    def test_the_checked_build_names_a_broken_rules_line(self, project):
        ptx = self.ptx(project, self.cases, "sm_90a", "--checked")
        device = tenon.Simulator("sm_90a")
        kernel = device.load(ptx).kernel("ring_exchange", "ptr")
        report = r"tenon_st_peer_u32 at (scratch|lib)\.\w+:[1-9].*pass the end of shared memory"
        with pytest.raises(tenon.Error, match=report):
            kernel(device.allocate(1024), grid=2, block=128, cluster=2, shared_bytes=64)

    def test_a_function_that_the_target_lacks_is_an_error(self, project):
        done = self.build(project, self.prelude + self.barrier, "sm_80")
        assert done.returncode != 0
        assert "tenon_cluster_sync is not available on sm_80" in done.stderr


class BuildScriptFrontend(LinkedFrontend):
    """A language whose build script makes the kernels and the program. It has these members too.

    bitcode: a pattern for what its builds give to `tenon link`
    illegal: a kernel that calls `setmaxnreg_inc` with 233
    build_example(project, backend): the example's program
    build_by_another_route(project): a GPU build without the package's flags
    """

    def last_ir(self, project):
        latest = max(project.glob(self.bitcode), key=os.path.getmtime)
        return run("llvm-dis-22", latest, "-o", "-")

    def run_example(self, program):
        done = attempt(program)
        assert "Scattered 1000 rows" in succeeded(done) + done.stderr

    @pytest.fixture
    def gpu_example(self, project):
        MODULES.mkdir(exist_ok=True)
        return shutil.copy(self.build_example(project, "gpu"), MODULES / f"{self.name}_example")

    def test_example_runs_in_the_simulator(self, project):
        self.run_example(self.build_example(project, "sim"))

    def test_example_for_a_gpu_says_when_there_is_none(self, gpu_example):
        done = attempt(gpu_example, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""})
        assert done.returncode != 0 and "tenon_device_open: " in done.stderr

    def test_example_runs_on_a_gpu(self, needs_gpu, gpu_example):
        self.run_example(gpu_example)

    def test_an_illegal_immediate_is_a_compile_error(self, project):
        done = self.build(project, self.prelude + self.illegal, "sm_90a")
        assert done.returncode != 0
        assert "tenon_setmaxnreg_inc: registers is 24 to 256 in steps of 8" in done.stderr

    def test_a_gpu_build_by_another_route_is_refused(self, project):
        assert "error: build kernels with " in self.build_by_another_route(project).stderr
