// Mutations that leave PTX well formed, since most changes to its bytes stop at the parser.
#include <algorithm>
#include <cctype>
#include <cstdint>
#include <random>
#include <set>
#include <string>
#include <vector>

extern "C" size_t LLVMFuzzerMutate(char* data, size_t size, size_t most);

namespace {

using Words = std::vector<std::string>;

// What earlier inputs held.
class Pool {
 public:
  void Add(const std::string& word) {
    if (words_.size() < 20000 && seen_.insert(word).second) words_.push_back(word);
  }
  std::string Pick(std::mt19937_64& random) const { return words_[random() % words_.size()]; }

 private:
  std::set<std::string> seen_;
  Words words_ = {""};
};

// Often at an edge: near a power of two, or all ones.
std::string Number(std::mt19937_64& random) {
  const uint64_t power = uint64_t{1} << random() % (random() % 2 ? 12 : 64);
  const uint64_t choices[] = {random() % 5, power, power - 1, -power, power + 1024, random()};
  return std::to_string(static_cast<int64_t>(choices[random() % 6]));
}

void Mutate(std::string& text, std::mt19937_64& random) {
  static Pool lines, modifiers, operands;
  const auto is_word = [](unsigned char c) { return std::isalnum(c) || c == '_' || c == ':'; };
  // The later half is likelier, since a kernel starts with declarations.
  const size_t at = std::max(random() % text.size(), random() % text.size());
  size_t first = at, last = at;
  while (first > 0 && is_word(text[first])) --first;
  for (++last; last < text.size() && is_word(text[last]);) ++last;
  const std::string word = text.substr(first, last - first);
  const size_t start = text.rfind('\n', first) + 1;
  const std::string line = text.substr(start, text.find('\n', start) - start) + "\n";
  lines.Add(line);

  const uint64_t choice = random() % 8;
  if (choice == 0) {
    text.insert(start, random() % 2 ? line : lines.Pick(random));
  } else if (choice == 1) {
    text.erase(start, line.size());
  } else if (word[0] == '.') {
    modifiers.Add(word);
    text.replace(first, word.size(),
                 (choice == 2 ? word : "") + (choice == 3 ? "" : modifiers.Pick(random)));
  } else if (word[0] == '%' && choice < 5) {
    const std::string type = word.starts_with("%rd") ? "b64 " : "b32 ";
    text.insert(start, "mov." + type + word + ", " + Number(random) + ";\n");
  } else if (word[0] == '%') {
    operands.Add(word);
    text.replace(first, word.size(), choice == 5 ? Number(random) : operands.Pick(random));
  } else if (word.size() > 1 && std::isdigit(static_cast<unsigned char>(word[1]))) {
    text.replace(first + 1, word.size() - 1, Number(random));
  }
}

}  // namespace

extern "C" size_t LLVMFuzzerCustomMutator(char* data, size_t size, size_t most, unsigned seed) {
  std::mt19937_64 random(seed);
  std::string text(data, size);
  if (size == 0 || random() % 4 == 0) return LLVMFuzzerMutate(data, size, most);
  Mutate(text, random);
  return text.copy(data, most);
}
