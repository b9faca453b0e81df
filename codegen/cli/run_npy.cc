#include "codegen/cli/run_npy.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Regex.h>

#include <algorithm>

#include "codegen/support/error.h"
#include "codegen/support/text.h"

namespace tenon::run {
namespace {

constexpr llvm::StringRef kMagic = "\x93NUMPY";
constexpr size_t kMostHeaderBytes = 10'000;  // as in NumPy

// Takes the header from the front of the file. It is a Python dictionary.
llvm::StringRef TakeHeader(llvm::StringRef& file) {
  if (file.starts_with("PK")) Fail("it is an .npz archive; save each array with numpy.save");
  if (!file.consume_front(kMagic)) Fail("it is not a .npy file; numpy.save writes one");
  if (file.size() < 6) Fail("the file is cut short");
  if (file[0] < 1 || file[0] > 3) Fail("it has version ", +file[0], " of the format, not 1 to 3");
  const size_t length_bytes = file[0] == 1 ? 2 : 4;
  uint32_t length = 0;
  std::memcpy(&length, file.substr(2).bytes_begin(), length_bytes);
  file = file.drop_front(2 + length_bytes);
  if (length > kMostHeaderBytes) Fail("its header is damaged");
  if (length > file.size()) Fail("the file is cut short");
  const llvm::StringRef header = file.take_front(length);
  file = file.drop_front(length);
  return header;
}

llvm::StringRef Field(llvm::StringRef header, const char* key, const char* value) {
  llvm::SmallVector<llvm::StringRef> groups;
  if (!llvm::Regex(Cat("['\"]", key, "['\"] *: *", value)).match(header, &groups)) {
    Fail("its header has no ", key, " of a plain array of numbers");
  }
  return groups[1];
}

Array InRowMajorOrder(const Array& column_major) {
  Array array = column_major;
  std::vector<uint64_t> strides(array.shape.size(), 1);
  for (size_t i = strides.size(); i > 1; --i) strides[i - 2] = strides[i - 1] * array.shape[i - 1];
  for (uint64_t from = 0, count = array.count(); from < count; ++from) {
    uint64_t to = 0;
    for (uint64_t i = 0, rest = from; i < strides.size(); rest /= array.shape[i++]) {
      to += rest % array.shape[i] * strides[i];
    }
    array.Set(to, column_major.Get(from));
  }
  return array;
}

const Type& StoredType(llvm::StringRef descr, const Type* wanted) {
  uint32_t bytes = 0;
  const char kind = descr.size() < 3 || descr.substr(2).getAsInteger(10, bytes) ? '?' : descr[1];
  // ml_dtypes saves e5m2 as "f1", and the others as raw bytes.
  const bool is_raw = kind == 'V' || (kind == 'f' && bytes == 1);
  if ((is_raw || kind == 'u') && wanted && !wanted->is_in_numpy && wanted->bytes == bytes) {
    return *wanted;
  }
  if (is_raw) Fail("its elements are ", bytes, " raw bytes; name them, as in ,type=bf16");
  const Type* type = FindNumPyType(kind == 'b' ? 'u' : kind, bytes);
  if (type == nullptr) Fail("its dtype is ", descr.str(), "; the types are ", TypeNames());
  return *type;
}

}  // namespace

Array ParseNpy(llvm::StringRef file, const Type* wanted) {
  const llvm::StringRef header = TakeHeader(file);
  const llvm::StringRef descr = Field(header, "descr", "['\"]([^'\"]*)");
  Array array = {&StoredType(descr, wanted)};
  for (const llvm::StringRef size : llvm::split(Field(header, "shape", "\\(([0-9, ]*)\\)"), ',')) {
    if (!size.trim().empty() && size.trim().getAsInteger(10, array.shape.emplace_back())) {
      Fail("its header is damaged");
    }
  }
  if (file.size() != array.bytes()) {
    Fail("its header promises ", array.bytes(), " bytes of data, and it has ", file.size());
  }
  array.data = file;
  const uint32_t size = array.type->bytes;
  for (size_t at = 0; descr[0] == '>' && at < array.data.size(); at += size) {
    std::reverse(&array.data[at], &array.data[at + size]);
  }
  if (Field(header, "fortran_order", "(True|False)") == "True") array = InRowMajorOrder(array);
  return wanted == nullptr ? array : Convert(array, *wanted);
}

std::string NpyFile(const Array& array) {
  const Type& type = array.type->is_in_numpy ? *array.type : *FindType("f32");
  std::string header =
      Cat("{'descr': '<", type.kind, type.bytes, "', 'fortran_order': False, 'shape': (",
          Join(array.shape, ", "), array.shape.size() == 1 ? "," : "", ")}");
  // The data starts at a multiple of 64 bytes.
  header.append(63 - (kMagic.size() + 4 + header.size()) % 64, ' ') += '\n';
  return Cat(kMagic.str(), '\1', '\0', static_cast<char>(header.size() % 256),
             static_cast<char>(header.size() / 256), header, Convert(array, type).data);
}

}  // namespace tenon::run
