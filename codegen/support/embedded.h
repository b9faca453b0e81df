// Files built into a program by tenon_embed (codegen/cmake/Embed.cmake).
#pragma once

#include <span>
#include <string_view>

namespace tenon {

struct EmbeddedFile {
  std::string_view name;
  std::string_view contents;  // aligned to 64 bytes and followed by a zero byte
};

}  // namespace tenon
