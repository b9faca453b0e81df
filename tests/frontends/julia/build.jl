# julia build.jl SOURCE TARGET [LINK_OPTION...]: writes kernels.ll, and prints the target's PTX.
# The kernels are the functions that SOURCE starts with `function`, each with its declared types.
import Tenon

include(abspath(ARGS[1]))
kernels = map(eachmatch(r"^function (\w+)"m, read(ARGS[1], String))) do match
    kernel = getglobal(Main, Symbol(match[1]))
    kernel => fieldtypes(only(methods(kernel)).sig)[2:end]
end
write("kernels.ll", Tenon.llvm_ir(kernels...))
write(stdout, Tenon.compile(kernels...; arch = ARGS[2], format = "ptx", options = ARGS[3:end]))
