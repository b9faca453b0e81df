#include <elf.h>

#include <cstring>

#include "intrinsics/host/gpu_module.h"

namespace tenon::host {
namespace {

struct FatBinaryHeader {
  uint32_t magic;
  uint16_t version;
  uint16_t header_bytes;
  uint64_t payload_bytes;
};

void RequireInside(std::string_view image, uint64_t offset, uint64_t bytes) {
  if (offset > image.size() || bytes > image.size() - offset) {
    Fail(TENON_ERROR_INVALID_MODULE, "the module is cut short: it has ", image.size(),
         " bytes, and refers to ", bytes, " at offset ", offset);
  }
}

template <typename T>
T Read(std::string_view image, uint64_t offset) {
  RequireInside(image, offset, sizeof(T));
  T value;
  std::memcpy(&value, image.data() + offset, sizeof(T));
  return value;
}

void CheckCubin(std::string_view image) {
  const auto header = Read<Elf64_Ehdr>(image, 0);
  if (header.e_machine != EM_CUDA) {
    Fail(TENON_ERROR_INVALID_MODULE, "the module is code for a CPU; a GPU takes PTX or a cubin");
  }
  RequireInside(image, header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr));
  for (uint64_t i = 0; i < header.e_shnum; ++i) {
    const auto section = Read<Elf64_Shdr>(image, header.e_shoff + i * sizeof(Elf64_Shdr));
    // Some of NVIDIA's own section types have a size but no bytes in the file.
    if (section.sh_type != SHT_NOBITS && section.sh_type < SHT_LOPROC) {
      RequireInside(image, section.sh_offset, section.sh_size);
    }
  }
}

}  // namespace

std::string PrepareGpuImage(std::string_view image) {
  if (image.starts_with(ELFMAG)) {
    CheckCubin(image);
  } else if (image.starts_with("\x50\xED\x55\xBA")) {
    const auto header = Read<FatBinaryHeader>(image, 0);
    RequireInside(image, header.header_bytes, header.payload_bytes);
  } else if (image.starts_with("BC\xC0\xDE") ||
             image.find("target triple") < image.find(".version")) {
    Fail(TENON_ERROR_INVALID_MODULE,
         "the module is LLVM IR; `tenon link` makes PTX or a cubin of it");
  } else if (image.find(".version") == std::string_view::npos) {
    Fail(TENON_ERROR_INVALID_MODULE, "the module is not a cubin, a fat binary or PTX in UTF-8");
  } else if (image.starts_with("\xEF\xBB\xBF")) {
    image.remove_prefix(3);
  }
  return std::string(image);
}

}  // namespace tenon::host
