#include "codegen/support/text.h"

#include <llvm/ADT/StringExtras.h>

namespace tenon {

std::string Wrap(std::string_view text, std::string_view prefix) {
  constexpr size_t kColumns = 100;
  llvm::SmallVector<llvm::StringRef> words;
  llvm::SplitString(text, words);
  std::string out;
  std::string line;
  for (const std::string_view word : words) {
    if (!line.empty() && prefix.size() + line.size() + 1 + word.size() > kColumns) {
      Append(out, prefix, line, "\n");
      line.clear();
    }
    Append(line, line.empty() ? "" : " ", word);
  }
  Append(out, prefix, line, "\n");
  return out;
}

}  // namespace tenon
