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

struct Registry {
  std::mutex mutex;
  std::set<std::string> names;
  std::vector<std::weak_ptr<tenon_check_report>> reports;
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
  explicit Words(const tenon_check_report& report) {
    std::string_view rest(report.text, sizeof report.text);
    const auto take = [&] {
      const std::string text(rest.substr(0, rest.find('\0')));
      rest.remove_prefix(std::min(text.size() + 1, rest.size()));
      return text;
    };
    site = take();
    if (const std::string place = take(); !place.empty()) site += " at " + place;
    cause = take();
    cause += FillIn(take(), report.values);
  }

  std::string site, cause;
};

using Block = std::array<uint32_t, 3>;
using Warps = std::map<Block, uint32_t>;  // a bit for each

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

std::string DescribeWaits(const std::vector<const tenon_check_report*>& reports) {
  constexpr size_t kMostCauses = 4;
  std::map<std::string, std::map<std::string, Warps>> sites;
  Warps silent;
  for (const tenon_check_report* report : reports) {
    const Words words(*report);
    const Block block = std::to_array(report->block);
    const uint32_t warp = 1U << (report->thread / 32 % 32);
    sites[words.site][words.cause][block] |= warp;
    const uint32_t warps = std::min((report->block_threads + 31) / 32, 32U);
    silent.try_emplace(block, (uint64_t{1} << warps) - 1).first->second &= ~warp;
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
  std::erase_if(silent, [](const auto& entry) { return entry.second == 0; });
  if (!silent.empty() && reports.size() < TENON_CHECK_REPORTS) {
    text += "\n  at a block or cluster barrier, busy or exited: " + Name(silent);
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

void WatchReports(const std::shared_ptr<tenon_check_report>& reports) {
  const std::scoped_lock lock(TheRegistry().mutex);
  std::erase_if(TheRegistry().reports, [](const auto& watched) { return watched.expired(); });
  TheRegistry().reports.emplace_back(reports);
}

std::string DescribeReports(std::span<const tenon_check_report> reports) {
  std::vector<const tenon_check_report*> waits;
  for (const tenon_check_report& report : reports) {
    if (report.is_written == 0) continue;
    if (report.is_wait != 0) {
      waits.push_back(&report);
      continue;
    }
    const Words words(report);
    return words.site + ": " + words.cause + "\n  in " + Name(std::to_array(report.block)) +
           ", thread " + std::to_string(report.thread);
  }
  return waits.empty() ? "" : DescribeWaits(waits);
}

std::string ExplainGpuFault() {
  std::string text;
  {
    const std::scoped_lock lock(TheRegistry().mutex);
    for (const auto& watched : TheRegistry().reports) {
      const std::shared_ptr<tenon_check_report> reports = watched.lock();
      if (!reports) continue;
      const std::string report = DescribeReports({reports.get(), TENON_CHECK_REPORTS});
      if (!report.empty()) text += "\n" + report;
    }
  }
  const bool is_explained = !text.empty();
  const char* separator = "\n  the last kernels that Tenon launched, latest first: ";
  for (const std::atomic<const char*>& slot : last_kernels) {
    const char* name = slot.load(std::memory_order_acquire);
    if (name == nullptr) continue;
    text += std::string(separator) + name;
    separator = ", ";
  }
  if (is_explained) return text;
  return text +
         "\n  to find the cause, use the checked build (`tenon link --checked`, -DTENON_CHECKED or "
         "checked=True), or run the kernel in the simulator (`tenon run`)";
}

}  // namespace tenon::host
