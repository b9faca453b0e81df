#include "codegen/support/output.h"

#include <llvm/Support/Error.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/raw_ostream.h>

#include "codegen/support/error.h"

namespace tenon {
namespace {

void WriteAll(llvm::raw_fd_ostream& stream, const std::string& path, std::string_view contents) {
  stream << contents;
  stream.flush();
  const std::error_code error = stream.error();
  stream.clear_error();
  if (error) Fail("cannot write ", path, ": ", error.message());
}

void ReplaceFile(const std::string& path, std::string_view contents) {
  auto temporary = llvm::sys::fs::TempFile::create(path + ".tmp-%%%%%%");
  if (!temporary) Fail("cannot write ", path, ": ", llvm::toString(temporary.takeError()));
  try {
    llvm::raw_fd_ostream stream(temporary->FD, /*shouldClose=*/false);
    WriteAll(stream, path, contents);
  } catch (const Error&) {
    llvm::consumeError(temporary->discard());
    throw;
  }
  if (llvm::Error error = temporary->keep(path)) {
    Fail("cannot write ", path, ": ", llvm::toString(std::move(error)));
  }
}

}  // namespace

void WriteOutput(const std::string& path, std::string_view contents) {
  namespace fs = llvm::sys::fs;
  if (path != "-" && !fs::exists(path)) return ReplaceFile(path, contents);
  // Renaming over a link, a pipe or a device would replace it instead of writing to it.
  llvm::SmallString<128> real;
  if (path != "-" && fs::is_regular_file(path) && !fs::real_path(path, real)) {
    return ReplaceFile(real.str().str(), contents);
  }
  std::error_code error;
  llvm::raw_fd_ostream stream(path, error);
  if (error) Fail("cannot write ", path, ": ", error.message());
  WriteAll(stream, path, contents);
}

void WriteFiles(const std::string& folder, const Files& files) {
  for (const auto& [name, contents] : files) {
    llvm::SmallString<128> path(folder);
    llvm::sys::path::append(path, name);
    const auto old = llvm::MemoryBuffer::getFile(path);
    if (old && (*old)->getBuffer() == contents) continue;
    const llvm::StringRef parent = llvm::sys::path::parent_path(path);
    if (const std::error_code error =
            llvm::sys::fs::create_directories(parent, true, llvm::sys::fs::all_all)) {
      Fail("cannot create ", parent.str(), ": ", error.message());
    }
    WriteOutput(path.str().str(), contents);
  }
}

}  // namespace tenon
