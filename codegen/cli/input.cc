#include "codegen/cli/input.h"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/Support/FileSystem.h>
#include <unistd.h>

#include "codegen/support/error.h"

namespace tenon {

std::string ReadInput(const std::string& path, const std::function<void(size_t)>& check_size) {
  namespace fs = llvm::sys::fs;
  llvm::Expected<fs::file_t> file =
      path == "-" ? fs::getStdinHandle() : fs::openNativeFileForRead(path);
  if (!file) Fail("cannot read ", InputName(path), ": ", llvm::toString(file.takeError()));
  const llvm::scope_exit closer([&] {
    if (path != "-") ::close(*file);
  });
  if (fs::file_status status; !fs::status(*file, status)) check_size(status.getSize());
  std::string contents;
  for (char chunk[1 << 16];;) {
    llvm::Expected<size_t> bytes = fs::readNativeFile(*file, chunk);
    if (!bytes) Fail("cannot read ", InputName(path), ": ", llvm::toString(bytes.takeError()));
    if (*bytes == 0) return contents;
    check_size(contents.size() + *bytes);
    contents.append(chunk, *bytes);
  }
}

}  // namespace tenon
