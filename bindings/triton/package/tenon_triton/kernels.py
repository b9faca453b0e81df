"""Triton's compile and launch, with Tenon's libraries, clusters and launch-control states."""

import functools
import inspect
import operator
import re
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, SupportsIndex, cast

import tenon
import triton
import triton.language as tl
from tenon.installation import fingerprint, target_of
from triton._C.libtriton import get_cache_invalidating_env_vars
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource, CompiledKernel, make_backend
from triton.runtime.driver import driver
from triton.runtime.jit import JITFunction, KernelParam

from .calls import Usage
from .source_lines import with_true_lines

# The cluster sizes that Triton's launcher can ask for.
_CLUSTERS = (1, 2, 3, 4, 5, 6, 7, 8, 16)
# The options that change how a kernel is launched.
_LAUNCH_OPTIONS = {"cluster", "num_warps", "num_ctas", "maxnreg"}
_LAUNCH_OPTIONS |= {"launch_pdl", "launch_cooperative_grid"}
_MAY_CALL_LIBDEVICE = re.compile(
    r'\b(math\.|arith\.(rem|maxnum|minnum)f|tt\.mulhiui)|symbol = "(?!triton_tenon_)'
)
# A state has to outlive every graph that was captured with it.
_gpus: dict[int, "tenon.Device"] = {}


def _device() -> "tenon.Device":
    active = driver.active
    if simulator := getattr(active, "simulator", None):
        return cast("tenon.Device", simulator)
    if (number := active.get_current_device()) not in _gpus:
        _gpus.setdefault(number, tenon.Device(number))
    return _gpus[number]


class State:
    """Marks a kernel's parameter as a launch-control state, which each launch then supplies.

    Put it after the parameters that are passed by position.
    """


class _Pieces:
    """Not a subclass of `int`, which `torch.compile` could not trace."""

    def __init__(self, count: int) -> None:
        self.count = count

    def __index__(self) -> int:
        return operator.index(self.count)


def work_grid(pieces: int) -> tuple[SupportsIndex]:
    """The grid for a work loop over `pieces`. The launch sizes it for the kernel and the GPU."""
    return (_Pieces(pieces),)


def _refuse_hidden_barriers(module: str, convergent: set[str]) -> None:
    """Triton marks no function convergent, so LLVM may copy a call of one into two branches."""
    name_pattern = r'@("[^"]*"|[\w.$]+)\('
    bodies = dict(re.findall(rf"tt\.func \w+ {name_pattern}(.*?)(?=tt\.func |\Z)", module, re.S))
    hidden = [name for name, body in bodies.items() if "noinline = true" in body]
    for name in hidden:
        for symbol in convergent.intersection(re.findall(r'symbol = "(\w+)"', bodies[name])):
            function = symbol.removeprefix("triton_")
            raise TypeError(f"{function} synchronises, so no noinline function may reach it")
        hidden += set(re.findall(rf"tt\.call {name_pattern}", bodies[name])).difference(hidden)


class _Source(ASTSource):  # type: ignore[misc]
    """Links the libraries that tracing turns out to need."""

    def __init__(self, source: Any, folder: Path, record: dict[str, Any]) -> None:
        super().__init__(source.fn, source.signature, source.constants, source.attrs)
        self.language, self.ext = source.language, source.ext
        self._source, self._folder, self._record = source, folder, record

    def make_ir(self, target: Any, options: Any, *rest: Any) -> Any:
        arch = target_of(int(options.arch.removeprefix("sm")))
        usage = Usage(arch, self.fn.is_gluon(), self._record["cluster"])
        object.__setattr__(options, "tenon", usage)
        module = self._source.make_ir(target, options, *rest)
        text = str(module)
        _refuse_hidden_barriers(text, usage.convergent)
        # Triton makes internal whatever a library also defines privately, declarations included.
        # So a library's functions are declared only just before it is linked.
        paths = []
        for library, thunks in sorted(usage.thunks.items()):
            bitcode = tenon.bitcode_path(usage.target, library, checked=self._record["checked"])
            paths += [self._folder / f"{library}.ll", bitcode]
            paths[-2].write_text("".join(sorted(thunks)))
        libraries = tuple((path.stem, str(path)) for path in paths)
        # Any library makes Triton parse libdevice too, which takes as long as a small compile.
        if len(options.extern_libs) > 1 or _MAY_CALL_LIBDEVICE.search(text):
            libraries = options.extern_libs + libraries
        object.__setattr__(options, "extern_libs", libraries)
        self._record.update(shared_bytes=usage.shared_bytes, alignment=usage.shared_alignment)
        self._record.update(needs_cluster=usage.needs_cluster)
        return module


class _Compiled(CompiledKernel):  # type: ignore[misc]
    metadata: Any

    def __init__(self, source: Any, plain: Any, cluster: int) -> None:
        super().__init__(source, plain.metadata_group, plain.hash)
        record = self.metadata.tenon
        own = triton.cdiv(self.metadata.shared, record["alignment"])
        ours = triton.cdiv(record["shared_bytes"], record["alignment"])
        self.metadata = self.metadata._replace(shared=(own + ours) * record["alignment"])
        # The launcher makes clusters of num_ctas blocks, whatever the kernel was compiled for.
        self._cluster, self._blocks = cluster, cluster * self.metadata.num_ctas
        launched = self.metadata._replace(num_ctas=self._blocks)
        self.packed_metadata = make_backend(self.metadata.target).pack_metadata(launched)
        self._states = [param.num for param in source.fn.states]

    @functools.cached_property
    def run(self) -> Callable[..., None]:
        launcher = super().run
        launcher.num_ctas = self._blocks
        device = _device()
        cluster, states = self._cluster, self._states
        record = self.metadata.tenon
        if record["needs_cluster"] and self._blocks == 1:
            raise ValueError(
                f"{self.name} calls {record['needs_cluster']}, which needs a cluster. Declare one "
                "with tenon.triton.jit(cluster=N), or launch with cluster=N, where N is at least 2"
            )
        # Only a module that Tenon loads has somewhere to report. In the simulator, all are such.
        checked = record["checked"] and not isinstance(device, tenon.Simulator)

        def launch(x: Any, y: int, z: int, stream: int, *rest: Any) -> None:
            if isinstance(x, _Pieces):
                x = min(operator.index(x), self._most_clusters)
            elif x % cluster:
                raise ValueError(f"the grid's x is {x}; it must be a multiple of {cluster}")
            else:
                x //= cluster
            arguments = list(rest)
            # The function, two kinds of metadata and two hooks come first.
            for index in states:
                arguments[5 + index] = device.clc_state(stream)
            if checked:
                arguments[0] = self._copy.function
            launcher(x, y, z, stream, *arguments)
            # A report would otherwise be lost behind another library's error.
            if checked and not device.is_capturing(stream):
                device.synchronize(stream)

        return launch

    @functools.cached_property
    def _copy(self) -> "tenon.Kernel":
        """The kernel as Tenon loads it. Unloading it would wait for the GPU."""
        device = _device()
        from_ptx = self.metadata.tenon["checked"] or isinstance(device, tenon.Simulator)
        image = with_true_lines(self.asm["ptx"]) if from_ptx else self.kernel
        return device.load(image).kernel(self.name, "")

    @functools.cached_property
    def _most_clusters(self) -> int:
        blocks = self._copy.work_grid(
            2**31 - 1,
            block=32 * self.metadata.num_warps,
            cluster=self._blocks if self._blocks > 1 else 0,
            shared_bytes=self.metadata.shared,
            cooperative=self.metadata.launch_cooperative_grid,
        )[0]
        return int(blocks // self._blocks)


def _compile(source: Any, target: Any, options: Mapping[str, Any], _env_vars: Any = None) -> Any:
    cluster = source.fn.cluster_given(options.get("cluster"))
    if cluster not in _CLUSTERS:
        raise ValueError(f"cluster is {cluster!r}; it must be 1 to 8, or 16")
    if cluster > 1 and options.get("num_ctas", 1) > 1:
        raise ValueError("give cluster or num_ctas, not both")
    if cluster > 1 and target.arch < 90:
        raise ValueError(f"clusters need sm_90 or later, and the target is sm_{target.arch}")
    # Triton puts these in its cache's key before tracing, and in the cached metadata after it.
    record: dict[str, Any] = {"installation": fingerprint(), "checked": source.fn.checked}
    record["cluster"] = cluster
    variables = {**(_env_vars or get_cache_invalidating_env_vars()), "tenon": record}
    with tempfile.TemporaryDirectory() as folder:
        traced = _Source(source, Path(folder), record)
        return _Compiled(source, triton.compile(traced, target, options, variables), cluster)


def _is_state(annotation: object) -> bool:
    spelled = isinstance(annotation, str) and re.fullmatch(r"(\w+\.)*State", annotation)
    return annotation is State or bool(spelled)


class Kernel(JITFunction):  # type: ignore[misc]
    def __init__(
        self,
        function: Callable[..., Any],
        cluster: int | None = None,
        checked: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(function, **options)
        self._cluster, self.checked = cluster, bool(checked)
        self.states = []
        for i, param in enumerate(inspect.signature(function).parameters.values()):
            if _is_state(param.annotation):
                self.params[i] = KernelParam(i, param.replace(annotation=tl.int64), True, True)
                self.states.append(self.params[i])
        self._placeholders = {param.name: 0 for param in self.states}

    def cluster_given(self, asked: int | None) -> int:
        if asked is None:
            return 1 if self._cluster is None else self._cluster
        if self._cluster not in (None, asked):
            raise ValueError(
                f"cluster is {asked}; {self.__name__} is declared with {self._cluster}"
            )
        return asked

    def create_binder(self) -> Any:
        binder = super().create_binder()
        self.compile = _compile
        return binder

    def options_among(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """A parameter with an option's name sets it, so that the kernel and its launch agree."""
        options = {}
        for param in (param for param in self.params if param.name in _LAUNCH_OPTIONS):
            value = tl.core._unwrap_if_constexpr(arguments.get(param.name))
            if not isinstance(value, int):
                continue
            if not param.is_constexpr:
                raise TypeError(
                    f"the parameter {param.name} has the name of a launch option. Make it a "
                    "tl.constexpr to set that option, or rename it"
                )
            options[param.name] = value
        return options

    def _pack_args(
        self, backend: Any, kwargs: dict[str, Any], arguments: dict[str, Any], *rest: Any
    ) -> Any:
        given = dict(kwargs)
        if "cluster" in arguments:
            given.pop("cluster", None)
        given |= self.options_among(arguments)
        cluster = self.cluster_given(given.pop("cluster", None))
        options, *packed = super()._pack_args(backend, given, arguments, *rest)
        object.__setattr__(options, "cluster", cluster)
        return options, *packed

    def run(self, *args: Any, **kwargs: Any) -> Any:
        return super().run(*args, **kwargs, **self._placeholders)


def jit(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """`triton.jit`, with the same options, for a kernel that calls Tenon.

    A launch also takes `cluster=N`, which makes each N programs along the grid's x a cluster.
    Given here, it is the kernel's only size. With `checked=True`, a launch waits for the kernel,
    and raises a `tenon.Error` that explains a trap or a hang.
    """
    if function is None:
        return functools.partial(jit, **options)
    return Kernel(function, **options)


@functools.cache
def _gluon() -> tuple[type, type]:
    """The classes of a Gluon kernel and of its source. Few programs need their import."""
    from triton.experimental.gluon._runtime import GluonASTSource, GluonJITFunction

    return type("GluonKernel", (Kernel, GluonJITFunction), {}), GluonASTSource


def gluon_jit(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """`jit` in place of `gluon.jit`."""
    if function is None:
        return functools.partial(gluon_jit, **options)
    return _gluon()[0](function, **options)


def compile(
    kernel: Any,
    signature: Mapping[str, str],
    *,
    sm: int,
    constexprs: Mapping[str, Any] | None = None,
    attrs: Mapping[tuple[int, ...], Any] | None = None,
    **options: Any,
) -> Any:
    """`triton.compile` for a GPU such as 90 or 100, which need not be present.

    `signature` has Triton's type of each parameter that is not a constexpr or a `State`.
    """
    if not isinstance(kernel, Kernel):
        raise TypeError(f"{kernel!r} was not decorated with tenon.triton.jit")
    types = {**signature, **dict.fromkeys(constexprs or (), "constexpr")}
    types |= dict.fromkeys(kernel._placeholders, "i64")
    if set(types) != set(kernel.arg_names):
        raise TypeError(f"types are given for {[*types]}; the parameters are {kernel.arg_names}")
    for name, value in kernel.options_among(constexprs or {}).items():
        if options.setdefault(name, value) != value:
            raise ValueError(f"{name} is {value} as a constexpr, and {options[name]} as an option")
    source_type = _gluon()[1] if kernel.is_gluon() else ASTSource
    source = source_type(
        kernel, {name: types[name] for name in kernel.arg_names}, constexprs, attrs
    )
    return _compile(source, GPUTarget("cuda", sm, 32), options)
