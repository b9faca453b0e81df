"Launching, on a GPU or in the simulator. `tenon/host.h` describes each call and field."
module Host

using Base.Libc.Libdl: dlopen, dlsym
using ..Tenon: TensorMap

const Handle = Ptr{Cvoid}

"A GPU or a simulator. `close` releases it, with its memory and modules."
struct Device
    library::Handle
    handle::Base.RefValue{Handle}
    memory::Set{Handle}
    modules::Vector{Handle}
end

struct Kernel
    device::Device
    handle::Handle
end

# `@api device f(x::T, ...)` calls the function in the device's library, and throws if it fails.
macro api(device, call)
    pointer = Expr(:$, :(dlsym($device.library, $(QuoteNode(call.args[1])))))
    return esc(:(check($device, @ccall $pointer($(call.args[2:end]...))::Cint)))
end

check(device::Device, status) = status == 0 ? nothing :
    error(unsafe_string(ccall(dlsym(device.library, :tenon_last_error), Cstring, ())))
release(device::Device, name, handle) = ccall(dlsym(device.library, name), Cvoid, (Handle,), handle)

"Opens a GPU's primary context, which is also CUDA.jl's."
function gpu(ordinal = 0; library = "libtenon_host.so")
    device = Device(dlopen(library), Ref(C_NULL), Set(), [])
    @api device tenon_device_open(ordinal::Int32, device.handle::Ref{Handle})
    return device
end

"Opens a simulated sm_90a. The seed chooses the order of threads."
function simulator(seed = 0; library = "libtenon_sim.so")
    device = Device(dlopen(library, Base.Libc.Libdl.RTLD_GLOBAL), Ref(C_NULL), Set(), [])
    @api device tenon_sim_open(C_NULL::Handle, device.handle::Ref{Handle})
    @api device tenon_sim_set_seed(device.handle[]::Handle, seed::UInt64)
    return device
end

function Base.close(device::Device)
    foreach(pointer -> free(device, pointer), collect(device.memory))
    foreach(mod -> release(device, :tenon_module_unload, mod), device.modules)
    empty!(device.modules)
    release(device, :tenon_device_close, device.handle[])
    device.handle[] = C_NULL
    return nothing
end

synchronize(device::Device) = @api device tenon_device_synchronize(device.handle[]::Handle)

transfer(device::Device, to, from, bytes) = @api device tenon_memory_copy(
    device.handle[]::Handle, to::Handle, from::Handle, bytes::Csize_t, C_NULL::Handle)

"Copies an array to new device memory, and gives its address."
function upload(device::Device, values::Array{T}) where {T}
    isbitstype(T) || error("a device cannot hold a $T")
    pointer = Ref(C_NULL)
    @api device tenon_memory_allocate(
        device.handle[]::Handle, sizeof(values)::Csize_t, pointer::Ref{Handle})
    push!(device.memory, pointer[])
    transfer(device, pointer[], values, sizeof(values))
    return Ptr{T}(pointer[])
end

"Fills an array from device memory, after the default stream's earlier work."
download!(device::Device, values::Array{T}, pointer::Ptr{T}) where {T} =
    (transfer(device, values, pointer, sizeof(values)); values)

free(device::Device, pointer::Ptr) = @api device tenon_memory_free(
    device.handle[]::Handle, pop!(device.memory, Handle(pointer))::Handle)

padded(T, n, values) = length(values) <= n ? ntuple(i -> T(get(values, i, 0)), n) :
    error("$values has more than $n values")

const ELEMENTS = (
    :u8, :u16, :u32, :i32, :u64, :i64, :f16, :f32, :f64, :bf16, :f32_ftz, :tf32, :tf32_ftz, :u4,
    :u4_padded, :u6_padded)

struct TensorMapDesc
    element::UInt32
    rank::UInt32
    base::Handle
    sizes::NTuple{5,UInt64}
    pitches::NTuple{4,UInt64}
    box::NTuple{5,UInt32}
    options::NTuple{19,UInt32}
end

"A tiled map. `element` is such as `:bf16`. Dimension 1 is the contiguous one, as in a Julia array."
function tensor_map(device::Device, element::Symbol, base::Ptr; sizes, pitches = (), box,
    swizzle_bytes = 0, load_only = false, l2_promotion_bytes = 0, nan_fill = false)
    code = @something findfirst(==(element), ELEMENTS) error("$element is not one of $ELEMENTS")
    options = padded(UInt32, 19, (swizzle_bytes, load_only, l2_promotion_bytes, nan_fill))
    desc = TensorMapDesc(code, length(sizes), base, padded(UInt64, 5, sizes),
        padded(UInt64, 4, pitches), padded(UInt32, 5, box), options)
    map = Ref{TensorMap}()
    @api device tenon_tensor_map_encode(
        device.handle[]::Handle, desc::Ref{TensorMapDesc}, map::Ref{TensorMap})
    return map[]
end

"Loads PTX, or on a GPU a cubin, and gives the named kernels."
function load(device::Device, image::Vector{UInt8}, names...)
    mod, kernel = Ref(C_NULL), Ref(C_NULL)
    @api device tenon_module_load(
        device.handle[]::Handle, image::Handle, length(image)::Csize_t, mod::Ref{Handle})
    push!(device.modules, mod[])
    return map(names) do name
        @api device tenon_module_get_kernel(mod[]::Handle, name::Cstring, kernel::Ref{Handle})
        Kernel(device, kernel[])
    end
end

mutable struct LaunchConfig
    grid::NTuple{3,UInt32}
    block::NTuple{3,UInt32}
    cluster::NTuple{3,UInt32}
    shared_bytes::UInt32
    stream::Handle
    flags::UInt32
end

LaunchConfig(; grid = 0, block, cluster = 0, shared_bytes = 0, stream = C_NULL, flags = 0) =
    LaunchConfig(padded.(UInt32, 3, (grid, block, cluster))..., shared_bytes, stream, flags)

function handle(kernel::Kernel)
    kernel.device.handle[] == C_NULL && error("the kernel's device is closed")
    return kernel.handle
end

"Sets the grid for a work loop over `pieces`."
set_work_grid!(config::LaunchConfig, kernel::Kernel, pieces) = @api kernel.device tenon_work_set_grid(
    handle(kernel)::Handle, pieces::UInt32, config::Ref{LaunchConfig})

"The `state` argument of a work loop. Ask again before each launch."
function clc_state(device::Device, stream = C_NULL)
    state = Ref(C_NULL)
    @api device tenon_clc_get_state(device.handle[]::Handle, stream::Handle, state::Ref{Handle})
    return Ptr{UInt64}(state[])
end

struct Arg
    value::Handle
    size::UInt32
    kind::UInt32
    alignment::UInt32
end

kind(::Union{Base.BitInteger,Bool,Ptr}) = 0
kind(::Base.IEEEFloat) = 1
kind(::TensorMap) = 2

"Queues the kernel. The arguments have the types that it was compiled for."
function launch(kernel::Kernel, config::LaunchConfig, arguments...)
    boxes = map(Ref, arguments)
    args = Arg[Arg(pointer_from_objref(box), sizeof(box[]), kind(box[]), 64) for box in boxes]
    GC.@preserve boxes @api kernel.device tenon_launch(
        handle(kernel)::Handle, config::Ref{LaunchConfig}, args::Ptr{Arg}, length(args)::UInt32)
end

end
