"""A compiler that knows Tenon only from its manifest builds a TMA kernel with llvmlite."""

import functools
import struct
from collections.abc import Callable

import llvmlite.binding as llvm
import tenon
from llvmlite import ir

I32, I64, PTR = ir.IntType(32), ir.IntType(64), ir.PointerType()
TYPES = {"i32": I32, "i64": I64, "ptr": PTR, "float": ir.FloatType(), "double": ir.DoubleType()}


@functools.cache
def functions(arch: str) -> dict:
    return {function["name"]: function for function in tenon.manifest(arch)}


class Kernel(ir.IRBuilder):
    """An IR builder on which `tenon_NAME(...)` calls that function."""

    def __init__(self, name: str, parameters: list[ir.Type], arch: str) -> None:
        function = ir.Function(ir.Module(), ir.FunctionType(ir.VoidType(), parameters), name)
        function.calling_convention = "ptx_kernel"
        super().__init__(function.append_basic_block())
        self.arch, self.libraries = arch, set()

    def __getattr__(self, name: str) -> Callable[..., ir.Value]:
        entry = functions(self.arch)[name]
        params = [TYPES[param["llvm"]] for param in entry["params"]]
        if name not in self.module.globals:
            result = TYPES[entry["result"]["llvm"]] if entry["result"] else ir.VoidType()
            declared = ir.Function(self.module, ir.FunctionType(result, params), name)
            if "convergent" in entry["effects"]:
                declared.attributes.add("convergent")
            self.libraries.add(entry["library"])

        def call(*args: ir.Value | int) -> ir.Value:
            pairs = zip(params, args, strict=True)
            values = [kind(arg) if isinstance(arg, int) else arg for kind, arg in pairs]
            return self.call(self.module.globals[name], values)

        return call

    def compile(self) -> str:
        """Links the libraries that were used, optimises, and gives PTX."""
        self.ret_void()
        llvm.initialize_all_targets()
        llvm.initialize_all_asmprinters()
        machine = llvm.Target.from_triple("nvptx64-nvidia-cuda").create_target_machine(
            cpu=self.arch, features="+ptx90", opt=3
        )
        module = llvm.parse_assembly(str(self.module))
        for library in sorted(self.libraries):
            bitcode = llvm.parse_bitcode(tenon.bitcode_path(self.arch, library).read_bytes())
            module.triple, module.data_layout = bitcode.triple, bitcode.data_layout
            module.link_in(bitcode)
        for function in module.functions:
            if function.name != self.function.name and not function.is_declaration:
                function.linkage = "internal"
        module.data_layout = str(machine.target_data)
        passes = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(3))
        # Most of the library is unused, and dropping it first saves optimising it.
        unused = llvm.create_new_module_pass_manager()
        unused.add_global_dead_code_eliminate_pass()
        unused.run(module, passes)
        passes.getModulePassManager().run(module, passes)
        return machine.emit_assembly(module)


def tma_multicast_load(arch: str) -> Kernel:
    """Rank 0 of each pair of blocks loads a box of 4 x 32 words for both, and each stores it."""
    k = Kernel("tma_multicast_load", [PTR, PTR], arch)
    tensor_map, out = k.function.args
    thread, block = k.tenon_tid_x(), k.tenon_ctaid_x()
    tile = k.tenon_dynamic_shared(128)
    mbarrier = k.add(tile, I32(512))
    first = k.zext(k.icmp_unsigned("==", thread, I32(0)), I32)
    k.tenon_mbarrier_init_if(first, mbarrier, 1)
    k.tenon_fence_mbarrier_init()
    k.tenon_cluster_sync()
    k.tenon_mbarrier_arrive_expect_tx_if(first, mbarrier, 512)
    sends = k.and_(first, k.not_(k.tenon_block_rank_in_cluster()))
    row = k.mul(k.tenon_clusterid_x(), I32(4))
    k.tenon_cp_async_bulk_tensor_2d_load_multicast_if(sends, tile, tensor_map, 0, row, mbarrier, 3)
    k.tenon_mbarrier_wait_parity(mbarrier, 0)
    word = k.tenon_ld_shared_u32(k.add(tile, k.mul(thread, I32(4))))
    k.store(word, k.gep(out, [k.add(k.mul(block, I32(128)), thread)], source_etype=I32))
    k.tenon_cluster_sync()
    return k


if __name__ == "__main__":
    gpu = tenon.Device()
    kernel = gpu.load(tma_multicast_load(gpu.target).compile()).kernel(
        "tma_multicast_load", "ptr, ptr"
    )
    words = struct.pack("128I", *range(128))
    matrix, out = gpu.upload(words), gpu.allocate(2 * len(words))
    tensor_map = gpu.upload(gpu.tensor_map(matrix, (4, 32), element="u32", shape=(4, 32)))
    kernel(tensor_map, out, grid=2, block=128, cluster=2, shared_bytes=1024)
    assert out.read() == 2 * words
    print("Both blocks got the box")
