#include "intrinsics/host/wait_trace.h"

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <iomanip>
#include <map>
#include <set>

namespace tenon::host {
namespace {

struct Wait {
  uint32_t block, warp;
  uint64_t start;  // from the block's first wait
  uint32_t cycles;
  const std::string* site;
};

class Sites {
 public:
  explicit Sites(const Glossary& glossary) : glossary_(glossary) {}

  // It needs no escapes in JSON.
  const std::string* Of(const tenon_traced_wait& wait) {
    const auto [found, is_new] = names_.try_emplace({wait.function, wait.place});
    if (is_new) {
      const std::string place = glossary_.Text(wait.place);
      found->second = glossary_.Text(wait.function) + (place.empty() ? "" : " at " + place);
      std::ranges::replace_if(found->second, [](char c) { return c == '"' || c == '\\'; }, '?');
    }
    return &found->second;
  }

 private:
  const Glossary& glossary_;
  std::map<std::pair<uint32_t, uint32_t>, std::string> names_;
};

// Slots are reused, so only a launch's last cycles are whole.
void AddBlock(std::span<const tenon_traced_wait> slots, uint32_t block, uint32_t launch,
              Sites& sites, std::vector<Wait>& waits) {
  constexpr uint64_t kWholeCycles = uint64_t{TENON_TRACE_SLOTS - 1} * TENON_TRACE_CYCLES;
  const auto is_current = [&](const auto& slot) { return slot.end != 0 && slot.launch == launch; };
  uint64_t latest = 0;
  for (const tenon_traced_wait& slot : slots) {
    if (is_current(slot)) latest = std::max(latest, slot.end);
  }
  const size_t before = waits.size();
  uint64_t earliest = latest;
  for (size_t i = 0; i < slots.size(); ++i) {
    const tenon_traced_wait& slot = slots[i];
    if (!is_current(slot) || latest - slot.end > kWholeCycles) continue;
    earliest = std::min(earliest, slot.end - slot.cycles);
    const auto warp = static_cast<uint32_t>(i / TENON_TRACE_SLOTS);
    waits.push_back({block, warp, slot.end - slot.cycles, slot.cycles, sites.Of(slot)});
  }
  for (Wait& wait : std::span(waits).subspan(before)) wait.start -= earliest;
}

// Chrome's trace format counts microseconds, so a cycle is shown as a nanosecond.
void WriteTimeline(std::ostream& out, const std::vector<Wait>& waits) {
  out << std::fixed << std::setprecision(3) << R"({"displayTimeUnit": "ns", "traceEvents": [)";
  std::set<std::pair<uint32_t, uint32_t>> named;
  for (const Wait& wait : waits) {
    const std::string track = R"({"pid": )" + std::to_string(wait.block + 1) + R"(, "tid": )" +
                              std::to_string((wait.block + 1) * 100 + wait.warp);
    out << (named.empty() ? "\n" : ",\n");
    if (named.emplace(wait.block, wait.warp).second) {
      out << track << R"(, "ph": "M", "name": "process_name", "args": {"name": "block )"
          << wait.block << "\"}},\n"
          << track << R"(, "ph": "M", "name": "thread_name", "args": {"name": "warp )" << wait.warp
          << "\"}},\n";
    }
    out << track << R"(, "ph": "X", "name": ")" << *wait.site << R"(", "ts": )"
        << static_cast<double>(wait.start) / 1000 << R"(, "dur": )" << wait.cycles / 1000.0 << "}";
  }
  out << "\n]}\n";
}

std::string Table(const std::vector<Wait>& waits) {
  constexpr size_t kRows = 8;
  struct Total {
    uint64_t cycles = 0, count = 0;
    std::set<std::pair<uint32_t, uint32_t>> warps;
  };
  std::map<std::string, Total> totals;
  uint64_t span = 0;
  for (const Wait& wait : waits) {
    Total& total = totals[*wait.site];
    total.cycles += wait.cycles;
    ++total.count;
    total.warps.emplace(wait.block, wait.warp);
    span = std::max(span, wait.start + wait.cycles);
  }
  std::vector<std::pair<std::string, Total>> rows(totals.begin(), totals.end());
  std::ranges::sort(rows, std::greater(), [](const auto& row) { return row.second.cycles; });
  rows.resize(std::min(rows.size(), kRows));
  std::ostringstream out;
  out << "  stalled  warps  waits  mean cycles  where\n";
  for (const auto& [site, total] : rows) {
    out << std::setw(8) << 100 * total.cycles / (span * total.warps.size()) << '%' << std::setw(7)
        << total.warps.size() << std::setw(7) << total.count << std::setw(13)
        << total.cycles / total.count << "  " << site << '\n';
  }
  return out.str();
}

// The module's last launch may be of another kernel, which had no waits.
std::string KernelOf(std::span<const tenon_traced_wait> slots, uint32_t launch,
                     const Glossary& glossary, const std::string& last_kernel) {
  for (const tenon_traced_wait& slot : slots) {
    const uint32_t kernel = slot.kernel;
    if (slot.end == 0 || slot.launch != launch || kernel >= glossary.kernels.size()) continue;
    if (!glossary.kernels[kernel].empty()) return glossary.kernels[kernel];
  }
  return last_kernel.empty() ? "kernel" : last_kernel;
}

}  // namespace

WaitTrace::WaitTrace(const std::filesystem::path& folder, BlockRange blocks)
    : folder_(absolute(folder)), blocks_(blocks) {
  create_directories(folder_);
}

void WaitTrace::Write(tenon_module& module, const std::string& kernel,
                      const Glossary& glossary) const {
  module.device->Synchronize();
  const size_t bytes = TraceBytes(blocks_);
  std::vector<tenon_traced_wait> all(bytes / sizeof(tenon_traced_wait));
  if (const void* recorded = module.FindVariable(kTraceVariable, bytes)) {
    module.device->Copy(all.data(), recorded, bytes, nullptr);
  }
  const uint32_t launch = std::ranges::max(all, {}, &tenon_traced_wait::launch).launch;
  Sites sites(glossary);
  std::vector<Wait> waits;
  const size_t each = all.size() / blocks_.count;
  for (uint32_t i = 0; i < blocks_.count; ++i) {
    AddBlock(std::span(all).subspan(i * each, each), blocks_.first + i, launch, sites, waits);
  }
  if (waits.empty()) {
    if (kernel.empty()) return;
    std::fprintf(stderr, "tenon: no traced block of %s had to wait\n", kernel.c_str());
    return;
  }
  const std::filesystem::path path =
      folder_ / (KernelOf(all, launch, glossary, kernel).substr(0, 200) + ".json");
  std::ofstream file(path);
  WriteTimeline(file, waits);
  if (!file.flush()) Fail(TENON_ERROR_SYSTEM, "cannot write ", path.string());
  std::fprintf(stderr, "tenon: wrote %s\n%s", path.c_str(), Table(waits).c_str());
}

}  // namespace tenon::host
