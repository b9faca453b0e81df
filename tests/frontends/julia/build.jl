# julia build.jl SOURCE TARGET [LINK_OPTION...]: writes kernels.ll, and prints the target's PTX.
import Tenon

include("kernels_in.jl")
kernels = kernels_in(ARGS[1])
write("kernels.ll", Tenon.llvm_ir(kernels...))
write(stdout, Tenon.compile(kernels...; arch = ARGS[2], format = "ptx", options = ARGS[3:end]))
