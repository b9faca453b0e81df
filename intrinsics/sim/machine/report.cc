#include "intrinsics/sim/machine/report.h"

#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>

#include "intrinsics/sim/machine/launch.h"

namespace tenon::sim {
namespace {

constexpr const char* kFaultNames[] = {
    "data race",
    "buffer in use",
    "missing proxy fence",
    "missing grid wait",
    "deadlock",
    "wrong byte count",
    "barrier misuse",
    "peer not running",
    "address out of range",
    "misaligned address",
    "uninitialised read",
    "register in flight",
    "missing fence",
    "swizzle mismatch",
    "overlapping operands",
    "tensor memory",
    "undefined use",
    "trap",
    "function unavailable",
    "out of resources",
};
static_assert(std::size(kFaultNames) == static_cast<size_t>(Fault::kResources) + 1);

constexpr size_t kLongestInstruction = 120;
constexpr size_t kMostWarnings = 32;

std::string FormatList(const char* format, va_list arguments) {
  char text[2048];
  std::vsnprintf(text, sizeof text, format, arguments);
  return text;
}

// nvcc gives the linkage name, such as _Z11tenon_tid_xv.
std::string_view TenonFunction(std::string_view name) {
  if (name.starts_with("_Z")) {
    const size_t digits = name.find_first_of("0123456789");
    if (digits > 3) return {};
    char* end = nullptr;
    const size_t length = std::strtoul(name.data() + digits, &end, 10);
    name = name.substr(end - name.data(), length);
  }
  // Mojo names the methods of Tenon's package tenon_module_Type..., and no function has a capital.
  const bool is_method = std::ranges::any_of(name, [](char c) { return c >= 'A' && c <= 'Z'; });
  return name.starts_with("tenon_") && !is_method ? name : std::string_view();
}

// Innermost first.
std::vector<const ptx::Location*> Frames(const ptx::Module& module,
                                         const ptx::Statement& statement) {
  std::vector<const ptx::Location*> frames;
  for (int32_t i = statement.location; i >= 0; i = module.locations[i].inlined_at) {
    frames.push_back(&module.locations[i]);
  }
  return frames;
}

std::string FileOf(const ptx::Module& module, const ptx::Location& location) {
  const auto found = module.files.find(location.file);
  return found == module.files.end() ? "" : found->second;
}

// The optimiser gives line 0 to an instruction that it merged from several. The line before is
// near.
const ptx::Statement& WithLine(const Program& program, uint32_t site) {
  constexpr uint32_t kReach = 16;
  const ptx::Module& module = program.module->syntax;
  for (uint32_t back = 0; back <= std::min(site, kReach); ++back) {
    const ptx::Statement& statement = *program.code[site - back].statement;
    const auto frames = Frames(module, statement);
    if (std::ranges::any_of(frames, [&](const ptx::Location* frame) {
          return frame->line != 0 && TenonFunction(frame->function).empty();
        })) {
      return statement;
    }
  }
  return *program.code[site].statement;
}

// The user's files are taken to be those in the kernel's own folder or below it.
bool IsUsers(const std::string& file, const std::string& kernel_file) {
  const size_t slash = kernel_file.rfind('/');
  if (file == kernel_file) return true;
  if (file.find("site-packages/") != std::string::npos) return false;
  return slash == std::string::npos ? !file.starts_with('/')
                                    : file.starts_with(kernel_file.substr(0, slash + 1));
}

void AddSource(const Program& program, uint32_t site, Place& place) {
  const ptx::Module& module = program.module->syntax;
  const auto functions = TenonFunctionsOf(module, *program.code[site].statement);
  if (!functions.empty()) place.function = functions.back();
  auto frames = Frames(module, WithLine(program, site));
  const auto outermost = std::find_if(frames.rbegin(), frames.rend(), [](const ptx::Location* at) {
    return !TenonFunction(at->function).empty();
  });
  if (outermost != frames.rend()) frames.erase(frames.begin(), outermost.base());
  std::erase_if(frames, [](const ptx::Location* frame) { return frame->line == 0; });
  for (const ptx::Location* frame : frames) {
    if (place.line == 0 && !IsUsers(FileOf(module, *frame), FileOf(module, *frames.back())))
      continue;
    if (place.line == 0) {
      place.file = FileOf(module, *frame);
      place.line = frame->line;
    } else {
      place.callers += Format("%s%s:%u", place.callers.empty() ? "" : ", ",
                              FileOf(module, *frame).c_str(), frame->line);
    }
  }
}

std::string OneLine(std::string_view text) {
  std::string line;
  for (const char c : text) {
    const bool space = std::isspace(static_cast<unsigned char>(c)) != 0;
    if (!space || (!line.empty() && line.back() != ' ')) line += space ? ' ' : c;
  }
  if (line.size() > kLongestInstruction)
    line.replace(kLongestInstruction, std::string::npos, "...");
  return line;
}

}  // namespace

const char* FaultName(Fault fault) { return kFaultNames[static_cast<size_t>(fault)]; }

std::string Format(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  std::string text = FormatList(format, arguments);
  va_end(arguments);
  return text;
}

std::vector<std::string_view> TenonFunctionsOf(const ptx::Module& module,
                                               const ptx::Statement& statement) {
  std::vector<std::string_view> names;
  for (const ptx::Location* frame : Frames(module, statement)) {
    const std::string_view name = TenonFunction(frame->function);
    if (!name.empty()) names.push_back(name);
  }
  return names;
}

Place PlaceOf(const Launch& launch, const Origin& origin, std::string role) {
  const auto& grids = launch.setting.grids;
  const Grid& grid =
      *std::prev(std::ranges::upper_bound(grids, origin.cluster, {}, &Grid::first_serial));
  const ptx::Statement& statement = *grid.program->code[origin.site].statement;
  Place place = {
      .role = std::move(role),
      .block = grid.BlockId(origin.cluster, origin.warp / grid.warps()),
      .thread = PointAt(origin.warp % grid.warps() * kWarpSize + origin.lane, grid.threads),
      .ptx_line = statement.line,
      .instruction = OneLine(statement.text)};
  AddSource(*grid.program, origin.site, place);
  return place;
}

std::string Place::Line() const {
  return line == 0 ? Format("PTX line %u", ptx_line) : Format("%s:%u", file.c_str(), line);
}

std::string Place::Text() const {
  std::string text = "  " + role + (role.empty() ? "at " : " at ") + Line();
  if (!function.empty()) text += ", in " + function;
  if (!callers.empty()) text += ", inlined at " + callers;
  return text + Format("\n    block (%u, %u, %u), thread (%u, %u, %u), PTX line %u: %s", block.x,
                       block.y, block.z, thread.x, thread.y, thread.z, ptx_line,
                       instruction.c_str());
}

Report::Report(Launch& launch, Fault fault, std::string cause)
    : launch(&launch), fault(fault), cause(std::move(cause)) {}

Report::Report(Thread thread, Fault fault, std::string cause)
    : Report(*thread.warp.launch, fault, std::move(cause)) {
  Also("", thread.warp.origin(thread.lane));
}

Report& Report::Also(std::string role, const Origin& origin) {
  places.push_back(PlaceOf(*launch, origin, std::move(role)));
  return *this;
}

Report& Report::Remedy(std::string step) {
  remedy = std::move(step);
  return *this;
}

void Report::Fail() { throw Report(*this); }

void Report::Warn() {
  is_error = false;
  // Unrolling makes many instructions of one line.
  const auto repeats = [&](const Report& other) {
    return other.fault == fault && !places.empty() && !other.places.empty() &&
           other.places[0].Line() == places[0].Line();
  };
  std::vector<Report>& warnings = launch->warnings;
  if (warnings.size() < kMostWarnings && std::ranges::none_of(warnings, repeats)) {
    warnings.push_back(*this);
  }
}

std::string Report::Text() const {
  std::string text = std::string(is_error ? "" : "warning: ") + FaultName(fault) + ": " + cause;
  for (const Place& place : places) text += "\n" + place.Text();
  if (!remedy.empty()) text += "\n  to fix it: " + remedy;
  return text;
}

void Fail(Thread thread, Fault fault, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  std::string cause = FormatList(format, arguments);
  va_end(arguments);
  Report(thread, fault, std::move(cause)).Fail();
}

bool FirstWarning(Warp& warp, Fault fault) {
  return warp.launch->warned.emplace(warp.pc(), fault).second;
}

}  // namespace tenon::sim
