"Launching, on a GPU or in the simulator. `tenon/host.h` describes each call and field."
module Host

using Base.Libc.Libdl: dlopen
using ..Tenon: Raw, TensorMap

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

# `@api device f(x, ...)` calls the function in the device's library, and throws if it fails.
macro api(device, call)
    return esc(:(check($device, Raw.$(call.args[1])($device.library, $(call.args[2:end]...)))))
end

check(device::Device, status) = status == Raw.TENON_OK ? nothing :
    error(unsafe_string(Raw.tenon_last_error(device.library)))

"Opens a GPU's primary context, which is also CUDA.jl's."
function gpu(ordinal = 0; library = "libtenon_host.so")
    device = Device(dlopen(library), Ref(C_NULL), Set(), [])
    @api device tenon_device_open(ordinal, device.handle)
    return device
end

"Opens a simulated sm_90a. The seed chooses the order of threads."
function simulator(seed = 0; library = "libtenon_sim.so")
    device = Device(dlopen(library, Base.Libc.Libdl.RTLD_GLOBAL), Ref(C_NULL), Set(), [])
    @api device tenon_sim_open(Raw.tenon_sim_options(; seed), device.handle)
    return device
end

function Base.close(device::Device)
    foreach(pointer -> free(device, pointer), collect(device.memory))
    foreach(mod -> Raw.tenon_module_unload(device.library, mod), device.modules)
    empty!(device.modules)
    Raw.tenon_device_close(device.library, device.handle[])
    device.handle[] = C_NULL
    return nothing
end

synchronize(device::Device) = @api device tenon_device_synchronize(device.handle[])

transfer(device::Device, to, from, bytes) =
    @api device tenon_memory_copy(device.handle[], to, from, bytes, C_NULL)

"Copies an array to new device memory, and gives its address."
function upload(device::Device, values::Array{T}) where {T}
    isbitstype(T) || error("a device cannot hold a $T")
    pointer = Ref(C_NULL)
    @api device tenon_memory_allocate(device.handle[], sizeof(values), pointer)
    push!(device.memory, pointer[])
    transfer(device, pointer[], values, sizeof(values))
    return Ptr{T}(pointer[])
end

"Fills an array from device memory, after the default stream's earlier work."
download!(device::Device, values::Array{T}, pointer::Ptr{T}) where {T} =
    (transfer(device, values, pointer, sizeof(values)); values)

free(device::Device, pointer::Ptr) =
    @api device tenon_memory_free(device.handle[], pop!(device.memory, Handle(pointer)))

const ELEMENTS = Dict(
    Symbol(lowercase(chopprefix(name, "TENON_ELEMENT_"))) => getglobal(Raw, Symbol(name))
    for name in string.(names(Raw; all = true))
    if startswith(name, "TENON_ELEMENT_") && name != "TENON_ELEMENT_UNSET")

"""
`element` is such as `:bf16`. Dimension 1 is the contiguous one, as in a Julia array. The keywords
are the fields of `tenon_tensor_map_desc`, such as `pitches`, `box` and `swizzle_bytes`.
"""
function tensor_map(device::Device, element::Symbol, base::Ptr; sizes, fields...)
    haskey(ELEMENTS, element) || error("$element is not one of $(sort(collect(keys(ELEMENTS))))")
    desc = Raw.tenon_tensor_map_desc(;
        element = ELEMENTS[element], rank = length(sizes), base, sizes, fields...)
    map = Ref{TensorMap}()
    @api device tenon_tensor_map_encode(device.handle[], desc, map)
    return map[]
end

"Loads PTX, or on a GPU a cubin, and gives the named kernels."
function load(device::Device, image::Vector{UInt8}, names...)
    mod, kernel = Ref(C_NULL), Ref(C_NULL)
    @api device tenon_module_load(device.handle[], image, length(image), mod)
    push!(device.modules, mod[])
    return map(names) do name
        @api device tenon_module_get_kernel(mod[], name, kernel)
        Kernel(device, kernel[])
    end
end

"Its keywords are `grid`, `block`, `cluster`, `shared_bytes`, `stream` and `flags`."
const LaunchConfig = Raw.tenon_launch_config

function handle(kernel::Kernel)
    kernel.device.handle[] == C_NULL && error("the kernel's device is closed")
    return kernel.handle
end

"Sets the grid for a work loop over `pieces`."
set_work_grid!(config::LaunchConfig, kernel::Kernel, pieces) =
    @api kernel.device tenon_work_set_grid(handle(kernel), pieces, config)

"The `state` argument of a work loop. Ask again before each launch."
function clc_state(device::Device, stream = C_NULL)
    state = Ref(C_NULL)
    @api device tenon_clc_get_state(device.handle[], stream, state)
    return Ptr{UInt64}(state[])
end

kind(::Union{Base.BitInteger,Bool,Ptr}) = Raw.TENON_ARG_INTEGER
kind(::Base.IEEEFloat) = Raw.TENON_ARG_FLOAT
kind(::TensorMap) = Raw.TENON_ARG_STRUCT

argument(box::Ref) = Raw.tenon_arg(
    value = pointer_from_objref(box), size = sizeof(box[]), kind = kind(box[]), alignment = 64)

"Queues the kernel. The arguments have the types that it was compiled for."
function launch(kernel::Kernel, config::LaunchConfig, arguments...)
    boxes = map(Ref, arguments)
    args = Raw.tenon_arg[argument(box) for box in boxes]
    GC.@preserve boxes @api kernel.device tenon_launch(handle(kernel), config, args, length(args))
end

end
