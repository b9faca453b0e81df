#include "intrinsics/sim/program/module.h"

#include <bit>
#include <cstdlib>
#include <cstring>

#include "intrinsics/host/backend.h"
#include "intrinsics/sim/program/builder.h"

namespace tenon::sim {
namespace {

constexpr uint64_t kConstantBankBytes = 64 << 10;
constexpr uint64_t kMostVariableBytes = uint64_t{1} << 32;

uint32_t SmOf(std::string_view target) {
  return target.starts_with("sm_")
             ? std::strtoul(std::string(target.substr(3)).c_str(), nullptr, 10)
             : 0;
}

// As the driver has it: plain code runs on any later GPU, `f` code within its family, and `a` code
// on that GPU alone.
void CheckTarget(std::string_view module, std::string_view device) {
  const uint32_t built = SmOf(module), actual = SmOf(device);
  const bool runs = module.ends_with('a')   ? built == actual
                    : module.ends_with('f') ? built <= actual && built / 10 == actual / 10
                                            : built != 0 && built <= actual;
  if (!runs) {
    host::Fail(TENON_ERROR_INVALID_MODULE, "the PTX is for ", module,
               ", and the simulated device is ", device, "; open the simulator with that target");
  }
}

class Loader {
 public:
  Loader(LoadedModule& module, Allocations& allocations, std::vector<void*>& memory)
      : module_(module), allocations_(allocations), memory_(memory) {}

  void Load() {
    std::vector<const ptx::Variable*> variables;
    for (const ptx::Variable& variable : module_.syntax.variables) {
      const ptx::Variable*& known = module_.variables[variable.name];
      if (known == nullptr || known->is_extern) known = &variable;
      variables.push_back(&variable);
    }
    for (const ptx::Function& function : module_.syntax.functions) {
      module_.functions[function.name] = &function;
      for (const ptx::Variable& variable : function.variables) variables.push_back(&variable);
    }
    for (const auto& [alias, name] : module_.syntax.aliases) {
      const auto found = module_.functions.find(name);
      if (found != module_.functions.end()) module_.functions[alias] = found->second;
    }
    std::erase_if(variables, [](const ptx::Variable* variable) {
      return variable->is_extern ||
             (variable->space != Space::kGlobal && variable->space != Space::kConst);
    });
    for (const ptx::Variable* variable : variables) Place(*variable);
    for (const ptx::Variable* variable : variables) Initialise(*variable);
  }

 private:
  void Place(const ptx::Variable& variable) {
    uint64_t& address = module_.variable_addresses[&variable];
    if (variable.space == Space::kConst) {
      const uint64_t unit = variable.alignment;
      address = (module_.constant_bank.size() + unit - 1) / unit * unit;
      if (address + variable.bytes() > kConstantBankBytes) {
        Refuse(variable.line, "the constant variables take more than 64 KB");
      }
      module_.constant_bank.resize(address + variable.bytes());
      return;
    }
    Allocation* allocation = nullptr;
    if (variable.bytes() <= kMostVariableBytes && variable.alignment <= Allocation::kPageBytes) {
      allocation = allocations_.Allocate(variable.bytes(), /*fresh=*/false);
    }
    if (allocation == nullptr) {
      Refuse(variable.line, std::string(variable.name) + " is too large, or too strictly aligned",
             /*is_malformed=*/false);
    }
    allocation->name = variable.name;
    memory_.push_back(allocation->region.data);
    address = allocation->start();
  }

  uint64_t AddressIn(const ptx::Operand& name, uint32_t line) const {
    if (const auto found = module_.functions.find(name.name); found != module_.functions.end()) {
      return module_.AddressOf(*found->second);
    }
    const auto found = module_.variables.find(name.name);
    if (found == module_.variables.end() || !module_.variable_addresses.contains(found->second)) {
      Refuse(line, "nothing defines " + std::string(name.name));
    }
    return module_.variable_addresses.at(found->second) + name.value +
           (name.generic ? Window(found->second->space) : 0);
  }

  uint64_t ValueOf(const ptx::Operand& element, const ptx::Variable& variable) const {
    using Kind = ptx::Operand::Kind;
    if (element.kind == Kind::kName) {
      const uint64_t address = AddressIn(element, variable.line);
      return element.byte < 0 ? address : address >> (8 * (element.byte % 8)) & 0xff;
    }
    const bool single = variable.type == "f32";
    if ((!single && variable.type != "f64") ||
        element.kind == (single ? Kind::kFloat : Kind::kDouble)) {
      return element.value;
    }
    const double value = element.kind == Kind::kInteger ? static_cast<double>(element.value)
                         : element.kind == Kind::kDouble
                             ? std::bit_cast<double>(element.value)
                             : std::bit_cast<float>(static_cast<uint32_t>(element.value));
    return single ? std::bit_cast<uint32_t>(static_cast<float>(value))
                  : std::bit_cast<uint64_t>(value);
  }

  void Initialise(const ptx::Variable& variable) {
    if (variable.initialiser.size() > variable.count * variable.vector) {
      Refuse(variable.line, "the initialiser has too many values");
    }
    const uint64_t address = module_.variable_addresses[&variable];
    std::byte* data = variable.space == Space::kConst ? module_.constant_bank.data() + address
                                                      : reinterpret_cast<std::byte*>(address);
    for (const ptx::Operand& element : variable.initialiser) {
      const uint64_t value = ValueOf(element, variable);
      std::memcpy(data, &value, std::min<size_t>(variable.element_bytes, sizeof value));
      data += variable.element_bytes;
    }
  }

  LoadedModule& module_;
  Allocations& allocations_;
  std::vector<void*>& memory_;
};

}  // namespace

std::shared_ptr<LoadedModule> LoadModule(std::string_view image, std::string_view device_target,
                                         Allocations& allocations, std::vector<void*>& memory) {
  auto module = std::make_shared<LoadedModule>();
  module->text = image;
  module->syntax = ptx::Parse(module->text);
  module->sm = SmOf(module->syntax.target);
  CheckTarget(module->syntax.target, device_target);
  Loader(*module, allocations, memory).Load();
  return module;
}

}  // namespace tenon::sim
