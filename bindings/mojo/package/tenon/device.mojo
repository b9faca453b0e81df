"""Runs kernels in the simulator or on a GPU, with the same program."""

from std.builtin.device_passable import DevicePassable
from std.compile import compile_info
from std.memory import ArcPointer
from std.os import getenv
from std.reflection import get_linkage_name
from std.sys import align_of, size_of
from std.sys.info import _accelerator_arch
from std.time import perf_counter_ns
from std.utils import StaticTuple

from max.gpu.host import Dim, get_gpu_target
from max.gpu.host.device_context import DefaultDeviceTypeEncoder

from . import raw
from .buffer import Buffer
from .host import Host, fit

comptime _TARGET = get_gpu_target[_accelerator_arch() or "sm_90a"]()
comptime _NO_CLUSTER = Dim(0)
comptime _TIMED_NANOSECONDS = 20_000_000


@align(128)
@fieldwise_init
struct _Line(ImplicitlyCopyable):
    """Room for arguments of any alignment."""

    var words: StaticTuple[UInt64, 16]


def _short_name(linkage_name: StaticString) -> String:
    """Gives `scale` for `module::scale[parameters](arguments)`."""
    var path = linkage_name.split("(")[0].split("[")[0].split("::")
    return String(path[len(path) - 1])


def _dim3(name: StaticString, dim: Dim) raises -> StaticTuple[UInt32, 3]:
    return {
        fit[DType.uint32](name, dim.x()),
        fit[DType.uint32](name, dim.y()),
        fit[DType.uint32](name, dim.z()),
    }


def _config(
    grid_dim: Dim, block_dim: Dim, cluster_dim: Dim, shared_mem_bytes: Int
) raises -> raw.tenon_launch_config:
    var config = raw.tenon_launch_config(
        grid=_dim3("grid_dim", grid_dim),
        block=_dim3("block_dim", block_dim),
        shared_bytes=fit[DType.uint32]("shared_mem_bytes", shared_mem_bytes),
    )
    if grid_dim.y() == 0 or grid_dim.z() == 0:  # the host API reads these as 1
        config.grid[0] = 0
    if cluster_dim.x() != 0:
        config.cluster = _dim3("cluster_dim", cluster_dim)
    return config


struct Device(ImplicitlyCopyable):
    """The simulator or a GPU. A fault in a kernel is raised by its launch, with the report."""

    var _host: ArcPointer[Host]

    def __init__(out self) raises:
        """The simulator with the seed `$TENON_SEED`, or GPU 0 if `$TENON_BACKEND` is `gpu`."""
        var backend = getenv("TENON_BACKEND", "sim")
        if backend == "gpu":
            self = Self.gpu()
        elif backend == "sim":
            self = Self.simulator(seed=Int(getenv("TENON_SEED", "0")))
        else:
            raise Error("TENON_BACKEND is sim or gpu, not '", backend, "'")

    def __init__(out self, var host: Host):
        self._host = ArcPointer(host^)

    @staticmethod
    def gpu(ordinal: Int32 = 0) raises -> Self:
        return Self(Host.gpu(ordinal))

    @staticmethod
    def simulator(*, seed: Int = 0, multiprocessors: Int = 8) raises -> Self:
        """Its launches use this seed and those after it."""
        comptime arch = _TARGET._arch()
        var count = fit[DType.uint32]("multiprocessors", multiprocessors)
        return Self(Host.simulator(arch, fit[DType.uint64]("seed", seed), count))

    def name(self) raises -> String:
        var info = self._info()
        return String(unsafe_from_utf8_ptr=Pointer(to=info.name).unsafe_bitcast[UInt8]())

    def is_simulator(self) raises -> Bool:
        return self._info().is_simulator != 0

    def empty[dtype: DType](self, count: Int) raises -> Buffer[dtype]:
        """The simulator reports a result that depends on what it held at first."""
        return Buffer[dtype](self._host, count)

    def zeros[dtype: DType](self, count: Int) raises -> Buffer[dtype]:
        var buffer = self.empty[dtype](count)
        buffer.clear()
        return buffer

    def upload[dtype: DType, //](self, values: Span[Scalar[dtype], _]) raises -> Buffer[dtype]:
        var buffer = self.empty[dtype](len(values))
        buffer.write(values)
        return buffer

    def launch[
        Declared: TypeList[Trait=AnyType, ...],
        //,
        kernel: def(* args: * Declared) thin -> None,
        *Given: DevicePassable,
    ](
        self,
        *args: *Given,
        grid_dim: Dim,
        block_dim: Dim,
        cluster_dim: Dim = _NO_CLUSTER,
        shared_mem_bytes: Int = 0,
    ) raises:
        """Runs the kernel, and waits for it."""
        var config = _config(grid_dim, block_dim, cluster_dim, shared_mem_bytes)
        _ = self._run[kernel](*args, config=config, launches=1)

    def microseconds[
        Declared: TypeList[Trait=AnyType, ...],
        //,
        kernel: def(* args: * Declared) thin -> None,
        *Given: DevicePassable,
    ](
        self,
        *args: *Given,
        grid_dim: Dim,
        block_dim: Dim,
        cluster_dim: Dim = _NO_CLUSTER,
        shared_mem_bytes: Int = 0,
    ) raises -> Float64:
        """A launch's mean time on a GPU, of many in a row with the same arguments."""
        if self.is_simulator():
            raise Error("the simulator does not model time: run with --backend gpu")
        var config = _config(grid_dim, block_dim, cluster_dim, shared_mem_bytes)
        var launches = 1
        _ = self._run[kernel](*args, config=config, launches=launches)
        while True:
            var nanoseconds = self._run[kernel](*args, config=config, launches=launches)
            if nanoseconds >= _TIMED_NANOSECONDS:
                return Float64(nanoseconds) / Float64(1000 * launches)
            launches *= 4

    def work_grid[
        Declared: TypeList[Trait=AnyType, ...], //, kernel: def(* args: * Declared) thin -> None
    ](
        self,
        pieces: Int,
        *,
        block_dim: Dim,
        cluster_dim: Dim = _NO_CLUSTER,
        shared_mem_bytes: Int = 0,
    ) raises -> Dim:
        """The fastest `grid_dim` for a kernel that runs a work loop over `pieces`."""
        var config = _config(1, block_dim, cluster_dim, shared_mem_bytes)
        var loaded = self._load[kernel]()
        var count = fit[DType.uint32]("pieces", pieces)
        ref host = self._host[]
        host.check(host.api.tenon_work_set_grid(loaded, count, Pointer(to=config)))
        return Dim(Int(config.grid[0]), max(1, Int(config.grid[1])), max(1, Int(config.grid[2])))

    def _info(self) raises -> raw.tenon_device_info:
        var info = raw.tenon_device_info()
        ref host = self._host[]
        host.check(host.api.tenon_device_get_info(host.device, Pointer(to=info)))
        return info

    def _load[Function: TrivialRegisterPassable, //, kernel: Function](self) raises -> Int:
        var compiled = compile_info[kernel, target=_TARGET]()
        comptime name = _short_name(get_linkage_name[kernel]())
        return self._host[].kernel(compiled.asm, compiled.function_name, name)

    def _run[
        Declared: TypeList[Trait=AnyType, ...],
        //,
        kernel: def(* args: * Declared) thin -> None,
        *Given: DevicePassable,
    ](self, *args: *Given, config: raw.tenon_launch_config, launches: Int) raises -> Int:
        """Gives the nanoseconds from the first launch to the end of the last."""
        comptime name = _short_name(get_linkage_name[kernel]())
        comptime assert len(Given) == len(Declared), String(
            name, " takes ", len(Declared), " arguments, not ", len(Given)
        )
        var loaded = self._load[kernel]()
        ref host = self._host[]
        var address = 0
        var count: UInt32 = 0
        host.check(host.api.tenon_kernel_get_params(loaded, Pointer(to=address), Pointer(to=count)))

        var encoder = DefaultDeviceTypeEncoder()
        var storage = List[List[_Line]]()
        var described = List[raw.tenon_arg]()
        comptime for i in range(len(Given)):
            comptime T = Given[i].device_type
            comptime assert Given[i]._is_implicitly_encodable_to[Declared[i]](), String(
                "argument ",
                i,
                " of ",
                name,
                " is ",
                reflect[Declared[i]].name(),
                ", not ",
                Given[i].get_type_name(),
            )
            comptime size = size_of[T, target=_TARGET]()
            comptime if size != 0:
                var lines = List(length=(size + 127) // 128, fill=_Line({fill = 0}))
                args[i]._to_device_type(encoder, lines.unsafe_ptr().unsafe_bitcast[NoneType]())
                var alignment = UInt32(align_of[T, target=_TARGET]())
                described.append(
                    {value = Int(lines.unsafe_ptr()), size = UInt32(size), alignment = alignment}
                )
                storage.append(lines^)
        # The compiler has checked the types, and it chooses how a struct is passed.
        for i in range(min(len(described), Int(count))):
            var params = Pointer[raw.tenon_param, ImmUntrackedOrigin](unsafe_from_address=address)
            described[i].kind = params[unsafe_offset=i].kind

        var start = perf_counter_ns()
        for _ in range(launches):
            host.check(
                host.api.tenon_launch(
                    loaded, Pointer(to=config), described.unsafe_ptr(), UInt32(len(described))
                )
            )
        host.check(host.api.tenon_device_synchronize(host.device))
        _ = storage^
        return Int(perf_counter_ns() - start)
