#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringRef.h>

#include "codegen/host_abi/emit.h"

namespace tenon::host_abi {

std::string CamelCase(std::string_view name) {
  llvm::StringRef rest = name;
  rest.consume_front("tenon");
  std::string out;
  char before = '_';
  for (const char letter : rest) {
    if (letter != '_') out += (before == '_' ? llvm::toUpper : llvm::toLower)(letter);
    before = letter;
  }
  return out;
}

std::string ShortName(const Enum& enumeration, const Constant& constant) {
  size_t start = constant.name.size();
  const auto shorten = [&] { start = constant.name.rfind('_', start - 2) + 1; };
  shorten();
  for (const Constant& other : enumeration.constants) {
    // TENON_OK is the one status that is no TENON_ERROR_.
    while (other.name != "TENON_OK" && !other.name.starts_with(constant.name.substr(0, start))) {
      shorten();
    }
  }
  return constant.name.substr(start);
}

}  // namespace tenon::host_abi
