# The functions that a source file starts with `function`, each with its declared types.
function kernels_in(path)
    Base.include(Main, abspath(path))
    return map(eachmatch(r"^function (\w+)"m, read(path, String))) do match
        kernel = invokelatest(getglobal, Main, Symbol(match[1]))
        kernel => fieldtypes(only(methods(kernel)).sig)[2:end]
    end
end
