"""An open device of the host library or the simulator.

They are loaded when the program runs, so it needs no linker flag, and works in MAX's JIT.
"""

from std.builtin.error import StackTrace
from std.memory import OwnedPointer
from std.os.path import exists
from std.sys import size_of

from . import raw
from .installation import LIBRARY_FOLDER


def _load(file: String) raises -> raw.Library:
    # A program that was built elsewhere finds it as it does any other library.
    var installed = String(LIBRARY_FOLDER, "/", file)
    try:
        return raw.Library(installed if LIBRARY_FOLDER != "" and exists(installed) else file)
    except error:
        raise Error(error, ". Build with `tenon mojo`, or put Tenon's lib/ on LD_LIBRARY_PATH")


def fit[dtype: DType](name: StaticString, value: Int) raises -> Scalar[dtype]:
    """For an unsigned field of the host API, which could not tell if it had been cut short."""
    if value < 0 or (size_of[dtype]() < 8 and value > Int(Scalar[dtype].MAX)):
        raise Error(name, " cannot be ", value)
    return Scalar[dtype](value)


struct Host(Movable):
    var api: raw.Library
    var device: Int
    var _modules: List[Int]
    var _kernels: Dict[String, Int]

    def __init__(out self, file: String) raises:
        self.api = _load(file)
        self.device = 0
        self._modules = {}
        self._kernels = {}

    def __deinit__(deinit self):
        for module in self._modules:
            self.api.tenon_module_unload(module)
        self.api.tenon_device_close(self.device)

    @staticmethod
    def gpu(ordinal: Int32) raises -> Self:
        var host = Self("libtenon_host.so")
        var device = 0
        host.check(host.api.tenon_device_open(ordinal, Pointer(to=device)))
        host.device = device
        return host^

    @staticmethod
    def simulator(var target: String, seed: UInt64, multiprocessors: UInt32) raises -> Self:
        var host = Self("libtenon_sim.so")
        var options = raw.tenon_sim_options(
            target=Int(target.as_c_string_span().ptr()), seed=seed, multiprocessors=multiprocessors
        )
        var device = 0
        host.check(host.api.tenon_sim_open(Pointer(to=options), Pointer(to=device)))
        _ = target^
        host.device = device
        return host^

    def check(self, status: UInt32) raises:
        if status != raw.TENON_OK:
            var text = Pointer[UInt8, ImmUntrackedOrigin](
                unsafe_from_address=self.api.tenon_last_error()
            )
            # It starts with a C function's name, which the caller has never seen.
            var message = String(unsafe_from_utf8_ptr=text)
            var error = Error(message[byte = message.find(": ") + 2 :])
            # With no stack trace, Mojo would start a report with advice on how to get one.
            if status == raw.TENON_ERROR_KERNEL_FAULT and not error._stack_trace:
                error._stack_trace = _empty_stack_trace()
            raise error^

    def kernel(mut self, ptx: StaticString, symbol: StaticString, name: String) raises -> Int:
        """Loads it once, as `name`: reports and profilers would show Mojo's mangled `symbol`."""
        if symbol in self._kernels:
            return self._kernels[symbol]
        var entry = name if _is_ptx_identifier(name) else String(symbol)
        var text = String(ptx).replace(symbol, entry)
        var module = 0
        self.check(
            self.api.tenon_module_load(
                self.device, Int(text.unsafe_ptr()), UInt(text.byte_length()), Pointer(to=module)
            )
        )
        _ = text^
        self._modules.append(module)
        var kernel = 0
        var c_name = entry.as_c_string_span().ptr().unsafe_bitcast[UInt8]()
        self.check(self.api.tenon_module_get_kernel(module, c_name, Pointer(to=kernel)))
        self._kernels[symbol] = kernel
        return kernel


def _empty_stack_trace() -> StackTrace:
    var text = OwnedPointer(UInt8(0)).unsafe_take_allocation()
    return StackTrace(unsafe_from_raw_pointer=text^.unsafe_leak())


def _is_ptx_identifier(name: String) -> Bool:
    comptime LETTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
    return name.lstrip(LETTERS) != name and name.lstrip(LETTERS + "0123456789_") == ""
