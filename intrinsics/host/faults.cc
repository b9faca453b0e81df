#include "intrinsics/host/faults.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstring>
#include <map>
#include <mutex>
#include <set>
#include <sstream>
#include <vector>

namespace tenon::host {
namespace {

// The latest first. Threads that launch at once may lose or repeat a name, which does no harm.
std::array<std::atomic<const char*>, 4> last_kernels;

struct Watched {
  std::weak_ptr<tenon_check_reports> reports;
  std::shared_ptr<const Glossary> glossary;  // a fault may be noticed after its module has gone
};

struct Registry {
  std::mutex mutex;
  std::set<std::string> names;
  std::vector<Watched> modules;  // the latest first
};

Registry& TheRegistry() {
  static auto* const registry = new Registry;  // a fault may be reported during exit
  return *registry;
}

// A faulty kernel may have written anything, so the rule never reaches printf.
std::string FillIn(std::string_view rule, std::span<const uint32_t> values) {
  std::ostringstream out;
  while (!rule.empty()) {
    const bool is_hex = rule.starts_with("%#x");
    if (values.empty() || !(is_hex || rule.starts_with("%u") || rule.starts_with("%d"))) {
      out << rule.front();
      rule.remove_prefix(1);
      continue;
    }
    out << (is_hex ? "0x" : "") << (is_hex ? std::hex : std::dec)
        << (rule[1] == 'd' ? int64_t{static_cast<int32_t>(values[0])} : int64_t{values[0]});
    values = values.subspan(1);
    rule.remove_prefix(is_hex ? 3 : 2);
  }
  return out.str();
}

struct Words {
  Words(const tenon_check_report& report, std::span<const Glossary* const> glossaries)
      : report(&report) {
    const auto found = std::ranges::find_if(
        glossaries, [&](const Glossary* g) { return g->texts.contains(report.addresses[0]); });
    if (report.text[0] == 0 && found != glossaries.end()) glossary = *found;
    std::string_view rest(report.text, sizeof report.text);
    const auto take = [&](int index) {
      if (glossary != nullptr) return glossary->Text(report.addresses[index]);
      const std::string text(rest.substr(0, rest.find('\0')));
      rest.remove_prefix(std::min(text.size() + 1, rest.size()));
      return text;
    };
    site = take(0);
    if (const std::string place = take(1); !place.empty()) site += " at " + place;
    cause = take(2);
    cause += FillIn(take(3), report.values);
  }

  const tenon_check_report* report;
  const Glossary* glossary = nullptr;  // null if the report has its own text
  std::string site, cause;
};

using Block = std::array<uint32_t, 3>;
using Warps = std::map<Block, uint32_t>;  // a bit for each

uint32_t WarpsInBlock(const tenon_check_report& report) {
  return std::clamp((report.block_threads + 31U) / 32, 1U, 32U);
}

// Of a warp in the report's grid.
Block BlockOf(uint32_t warp, const tenon_check_report& report) {
  const uint32_t rank = warp / WarpsInBlock(report);
  const uint32_t width = std::max(report.grid[0], 1U), height = std::max(report.grid[1], 1U);
  return {rank % width, rank / width % height, rank / width / height};
}

std::string Name(const Block& block) { return FillIn("block (%u, %u, %u)", block); }

// "warp 3" or "warps 0-3, 8"
std::string WarpNames(uint32_t warps) {
  std::string text = std::has_single_bit(warps) ? "warp " : "warps ";
  for (uint64_t rest = warps; rest != 0;) {
    const int first = std::countr_zero(rest);
    const int count = std::countr_one(rest >> first);
    rest &= ~uint64_t{0} << (first + count);
    text += std::to_string(first) + (count > 1 ? "-" + std::to_string(first + count - 1) : "") +
            (rest != 0 ? ", " : "");
  }
  return text;
}

std::string Name(const Warps& warps) {
  const size_t others = warps.size() - 1;
  return WarpNames(warps.begin()->second) + " of " + Name(warps.begin()->first) +
         (others == 0 ? ""
                      : ", and warps of " + std::to_string(others) +
                            (others == 1 ? " other block" : " other blocks"));
}

// By barrier. The notes are those of the module and the launch that `wait` is from.
std::map<std::string, Warps> HeldWarps(const tenon_check_reports& reports, const Words& wait) {
  std::map<std::string, Warps> held;
  if (wait.glossary == nullptr) return held;
  const uint32_t warps = WarpsInBlock(*wait.report);
  for (uint32_t index = 0; index < TENON_CHECK_WARPS; ++index) {
    const uint32_t barrier = reports.barriers[index] % TENON_CHECK_WARPS;
    if (barrier == 0 || barrier > wait.glossary->barriers.size()) continue;
    const uint32_t warp = reports.barriers[index] - barrier + index;
    const Block block = BlockOf(warp, *wait.report);
    held[wait.glossary->barriers[barrier - 1]][block] |= 1U << warp % warps;
  }
  return held;
}

std::string DescribeWaits(const tenon_check_reports& reports, const std::vector<Words>& waits) {
  constexpr size_t kMostCauses = 4;
  std::map<std::string, std::map<std::string, Warps>> sites;
  Warps silent;
  for (const Words& wait : waits) {
    const Block block = BlockOf(wait.report->warp, *wait.report);
    const uint32_t warp = 1U << (wait.report->thread / 32 % 32);
    sites[wait.site][wait.cause][block] |= warp;
    const uint32_t all = (uint64_t{1} << WarpsInBlock(*wait.report)) - 1;
    silent.try_emplace(block, all).first->second &= ~warp;
  }
  std::string text = "a wait outlasted its limit";
  for (const auto& [site, causes] : sites) {
    text += "\n  in " + site;
    size_t listed = 0;
    for (const auto& [cause, warps] : causes) {
      if (listed++ == kMostCauses) {
        text += "\n    and " + std::to_string(causes.size() - kMostCauses) + " more";
        break;
      }
      text += "\n    for " + cause + ": " + Name(warps);
    }
  }
  for (const auto& [barrier, warps] : HeldWarps(reports, waits.front())) {
    text += "\n  held at " + barrier + ": " + Name(warps);
    for (const auto& [block, bits] : warps) silent[block] &= ~bits;
  }
  std::erase_if(silent, [](const auto& entry) { return entry.second == 0; });
  if (!silent.empty() && waits.size() < TENON_CHECK_REPORTS / 2) {
    text += waits.front().glossary != nullptr ? "\n  " : "\n  at a block or cluster barrier, ";
    text += "busy or exited: " + Name(silent);
  }
  return text;
}

}  // namespace

const char* LastingName(const std::string& name) {
  const std::scoped_lock lock(TheRegistry().mutex);
  return TheRegistry().names.insert(name).first->c_str();
}

void NoteGpuLaunch(const char* lasting_name) {
  const char* carried = lasting_name;
  for (std::atomic<const char*>& slot : last_kernels) {
    const char* displaced = slot.load(std::memory_order_acquire);
    if (displaced != carried) slot.store(carried, std::memory_order_release);
    if (displaced == lasting_name) return;
    carried = displaced;
  }
}

void WatchReports(const std::shared_ptr<tenon_check_reports>& reports,
                  std::shared_ptr<const Glossary> glossary) {
  const std::scoped_lock lock(TheRegistry().mutex);
  std::vector<Watched>& modules = TheRegistry().modules;
  std::erase_if(modules, [](const Watched& module) { return module.glossary.use_count() == 1; });
  modules.insert(modules.begin(), {reports, std::move(glossary)});
}

std::string DescribeReports(const tenon_check_reports& reports,
                            std::span<const Glossary* const> glossaries) {
  std::vector<Words> waits;
  for (const tenon_check_report& report : reports.reports) {
    if ((report.addresses[0] | report.addresses[3]) == 0) continue;
    const Words words(report, glossaries);
    if (report.addresses[2] != 0) {
      return words.site + ": " + words.cause + "\n  in " + Name(BlockOf(report.warp, report)) +
             ", thread " + std::to_string(report.thread);
    }
    waits.push_back(words);
  }
  return waits.empty() ? "" : DescribeWaits(reports, waits);
}

std::string ExplainGpuFault(const std::string& drivers_words) {
  bool has_checks = false;
  std::string text;
  {
    const std::scoped_lock lock(TheRegistry().mutex);
    std::map<std::shared_ptr<tenon_check_reports>, std::vector<const Glossary*>> devices;
    for (const Watched& module : TheRegistry().modules) {
      if (auto reports = module.reports.lock()) devices[reports].push_back(module.glossary.get());
    }
    has_checks = !devices.empty();
    for (const auto& [reports, glossaries] : devices) {
      const std::string report = DescribeReports(*reports, glossaries);
      if (!report.empty()) text += "\n" + report;
    }
  }
  // With a report, the driver's words are only about the way that the kernel was ended.
  const bool is_explained = !text.empty();
  text = is_explained ? "a kernel faulted, and the checked build says why:" + text
                      : "a kernel faulted: " + drivers_words;
  const char* separator = "\n  the last kernels that Tenon launched, latest first: ";
  for (const std::atomic<const char*>& slot : last_kernels) {
    const char* name = slot.load(std::memory_order_acquire);
    if (name == nullptr) continue;
    text += std::string(separator) + name;
    separator = ", ";
  }
  if (is_explained) return text;
  if (has_checks) {
    return text +
           "\n  no checked kernel saw the cause, which may be a kernel's own load or store, or an "
           "arrival too many at an mbarrier. The simulator (`tenon run`) finds those";
  }
  return text +
         "\n  to find the cause, use the checked build (`tenon link --checked`, -DTENON_CHECKED or "
         "checked=True), or run the kernel in the simulator (`tenon run`)";
}

}  // namespace tenon::host
