#include "codegen/host_abi/emit.h"
#include "codegen/support/text.h"

namespace tenon::host_abi {

std::string Snapshot(const Abi& abi) {
  std::string out = Cat("# ", kGeneratedNote, "\n\n");
  for (const Enum& enumeration : abi.enums) {
    for (const auto& [name, value] : enumeration.constants) Append(out, name, " = ", value, "\n");
  }
  for (const auto& [type, fields] : abi.structs) {
    Append(out, "\n", type.name, " has ", type.size, " bytes, aligned to ", type.alignment, "\n");
    for (const Variable& field : fields) {
      Append(out, type.name, ".", field.name, " at ", field.offset, " is ", field.type.name, "\n");
    }
  }
  out += "\n";
  for (const auto& [name, result, params] : abi.functions) {
    const auto type = [](const Variable& param) { return param.type.name; };
    Append(out, name, "(", Join(params, ", ", type), ") gives ", result.name, "\n");
  }
  return out;
}

}  // namespace tenon::host_abi
