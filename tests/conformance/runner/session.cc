#include "tests/conformance/runner/session.h"

#include <zstd.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <map>
#include <random>

#include "tenon/sim.h"
#include "tests/conformance/card.h"

namespace tenon::conform {
namespace {

constexpr size_t kGuardBytes = 1024;

constexpr char kDefaultTarget[] = "sm_90a";
constexpr uint32_t kHopperSharedBytes = 232448;

tenon_kernel_info InfoOf(tenon_kernel* kernel) {
  tenon_kernel_info info;
  host::Check(tenon_kernel_get_info(kernel, &info));
  return info;
}

host::Device OpenSimulator(const std::string& target) {
  const tenon_sim_options options = {.target = target.c_str()};
  tenon_device* device = nullptr;
  host::Check(tenon_sim_open(&options, &device));
  return host::Device(device);
}

std::vector<std::string> CalledFunctions(tenon_device* simulator) {
  using Names = std::vector<std::string>;
  Names names;
  const auto add = [](const char* name, void* all) { static_cast<Names*>(all)->push_back(name); };
  host::Check(tenon_sim_take_calls(simulator, add, &names));
  return names;
}

// Some cases launch further kernels, which only the suite's own modules list.
bool IsSuiteKernel(const std::string& name) {
  if (std::ranges::count(AllCases(), name, &Case::kernel) != 0) return true;
  return std::ranges::any_of(embedded::ConformanceKernels(), [&](const auto& file) {
    const auto& [path, image] = file;
    return image.find(".text." + name + '\0') != std::string_view::npos ||
           image.find(".entry " + name + '(') != std::string_view::npos;
  });
}

class CaseRun final : public Context {
 public:
  CaseRun(Session& session, const Case& test, uint64_t seed, std::span<char> note)
      : session_(session), test_(test), note_(note) {
    std::vector<uint32_t> words(test.name.begin(), test.name.end());
    words.insert(words.end(), {static_cast<uint32_t>(seed), static_cast<uint32_t>(seed >> 32)});
    std::seed_seq sequence(words.begin(), words.end());
    random_.seed(sequence);
  }

  tenon_device* device() const override { return session_.device(); }

  tenon_kernel* Kernel(const std::string& name) override {
    if (name.empty()) return Kernel(test_.kernel);
    Session::Found& found = kernels_[name];
    if (found.kernel != nullptr) return found.kernel;
    found = session_.FindKernel(name);
    if (found.kernel == nullptr) {
      if (session_.has_frontend_modules()) Skip("no module defines " + name);
      if (!found.missing_function.empty()) {
        const bool is_tested = found.missing_function == "tenon_" + test_.name;
        Skip(Text(FullestTarget(host::GetInfo(device()).sm), " lacks ",
                  is_tested ? "what it tests" : found.missing_function));
      }
      Fail("the suite has no kernel named " + name);
    }
    const tenon_kernel_info info = InfoOf(found.kernel);
    // What a driver makes of the suite's PTX is its own affair: for sm_120, some copies get a
    // stack.
    const bool from_own_ptx = !session_.has_frontend_modules() && found.module.ends_with(".ptx");
    Check(info.stack_bytes == 0 || test_.allow_stack || simulated() || from_own_ptx, name, " has ",
          info.stack_bytes,
          " bytes of stack: a call was not inlined, a fragment is in memory, or registers spilled");
    return found.kernel;
  }

  std::string_view Ptx(const std::string& name, std::string_view compressed) override {
    return session_.Ptx(name, compressed);
  }

  // Not std::uniform_int_distribution, whose numbers differ from one library to the next.
  int64_t Random(int64_t low, int64_t high) override {
    const uint64_t span = static_cast<uint64_t>(high) - low + 1;
    return low + (span == 0 ? random_() : random_() % span);
  }

  // Before the case asks the device for anything that it lacks too, such as a tensor map.
  void SkipIfKernelIsLeftOut() {
    if (!session_.FindKernel(test_.kernel).missing_function.empty()) Kernel(test_.kernel);
  }

  void CheckGuards() {
    for (const Allocation& allocation : allocations_) {
      if (!allocation.guarded) continue;
      SetNote(allocation.note);
      const std::vector<uint8_t> untouched(kGuardBytes, kMarkerByte);
      for (const size_t offset : {size_t{0}, kGuardBytes + allocation.bytes}) {
        Expect(Buffer<uint8_t>(device(), allocation.memory.get() + offset, kGuardBytes), untouched,
               Text("the guard zone ", offset == 0 ? "before" : "after", " a buffer of ",
                    allocation.bytes, " bytes"));
      }
    }
  }

  std::vector<std::string> KernelNames() const {
    std::vector<std::string> names;
    for (const auto& [name, found] : kernels_) {
      if (found.kernel != nullptr) names.push_back(found.module + ":" + name);
    }
    return names;
  }

 private:
  struct Allocation {
    host::Memory<uint8_t> memory;
    size_t bytes;
    bool guarded;
    std::string note;
  };

  void LaunchList(tenon_kernel* kernel, const tenon_launch_config& config,
                  std::vector<tenon_arg> args) override {
    const tenon_device_info info = host::GetInfo(device());
    if (config.shared_bytes > info.shared_bytes && config.shared_bytes <= kHopperSharedBytes) {
      Skip(FullestTarget(info.sm) + " has too little shared memory");
    }
    tenon_status status = tenon_launch(kernel, &config, args.data(), args.size());
    // Triton appends two pointers to scratch memory that these kernels do not use.
    if (status == TENON_ERROR_INVALID_ARGUMENT && session_.has_frontend_modules() &&
        std::string_view(tenon_last_error()).ends_with(Text(" takes ", args.size() + 2))) {
      void* const null = nullptr;
      args.resize(args.size() + 2, host::Arg(null));
      status = tenon_launch(kernel, &config, args.data(), args.size());
    }
    host::Check(status);
    host::Check(tenon_device_synchronize(device()));
  }

  void* Allocate(size_t bytes, bool guarded) override {
    const size_t guard = guarded ? kGuardBytes : 0;
    allocations_.push_back(
        {host::Allocate<uint8_t>(device(), bytes + 2 * guard), bytes, guarded, note_.data()});
    uint8_t* start = allocations_.back().memory.get();
    if (guarded) Buffer<uint8_t>(device(), start, bytes + 2 * guard).Fill();
    return start + guard;
  }

  void SetNote(const std::string& note) override {
    std::snprintf(note_.data(), note_.size(), "%s", note.c_str());
  }

  Session& session_;
  const Case& test_;
  std::span<char> note_;
  std::mt19937_64 random_;
  std::map<std::string, Session::Found> kernels_;
  std::vector<Allocation> allocations_;
};

}  // namespace

Session::Session(const Options& options) : options_(options) {
  Use(options.arch.empty() ? kDefaultTarget : options.arch);
  const uint32_t sm = host::GetInfo(device()).sm;
  if (!has_frontend_modules() && std::ranges::count(OwnModules(), sm, &OwnModule::sm) == 0) {
    throw host::Error(TENON_ERROR_INVALID_MODULE, Text("the suite has no kernels for sm_", sm));
  }
}

void Session::Use(const std::string& target) {
  machine_ = &machines_[target];
  if (machine_->device) return;
  machine_->device = simulated() ? OpenSimulator(target) : host::OpenDevice(options_.device);
  if (simulated() && (options_.fatal_warnings || !has_frontend_modules())) {
    const auto keep = [](const tenon_sim_report* report, void* warnings) {
      if (!report->is_error) *static_cast<std::string*>(warnings) += report->text;
    };
    host::Check(tenon_sim_set_report_handler(device(), keep, &warnings_));
  }
  for (const std::string& path : options_.modules) {
    machine_->sources.push_back({.name = path, .module = host::LoadModuleFile(device(), path)});
  }
  if (has_frontend_modules()) return;
  const uint32_t sm = host::GetInfo(device()).sm;
  for (const OwnModule& module : OwnModules()) {
    if (module.RunsOn(sm)) machine_->sources.push_back({.name = module.name, .own = &module});
  }
}

std::string_view Session::Ptx(const std::string& name, std::string_view compressed) {
  std::string& text = ptx_[name];
  if (!text.empty()) return text;
  if (std::ifstream file(options_.kernel_folder + "/" + name);
      !options_.kernel_folder.empty() && file) {
    return text.assign(std::istreambuf_iterator<char>(file), {});
  }
  if (compressed.empty()) return {};
  text.resize(ZSTD_getFrameContentSize(compressed.data(), compressed.size()));
  text.resize(ZSTD_decompress(text.data(), text.size(), compressed.data(), compressed.size()));
  return text;
}

Session::Found Session::FindKernel(const std::string& name) {
  for (Source& source : machine_->sources) {
    if (const OwnModule* own = source.own) {
      // Only a module that has the name is worth loading. A cubin's symbol table is quick to ask.
      const bool has_cubin = !own->cubin.empty();
      if (has_cubin &&
          !memmem(own->cubin.data(), own->cubin.size(), name.c_str(), name.size() + 1)) {
        continue;
      }
      const std::string_view ptx = Ptx(own->ptx_name, own->compressed_ptx);
      if (!has_cubin && ptx.find(".entry " + name + "(") == std::string_view::npos) {
        const std::string missing = MissingFunction(ptx, name);
        if (!missing.empty()) return {.missing_function = missing};
        continue;
      }
      const bool is_replaced =
          !options_.kernel_folder.empty() &&
          std::filesystem::exists(options_.kernel_folder + "/" + own->ptx_name);
      if (is_replaced) source.name = own->ptx_name;
      const bool as_cubin =
          has_cubin && !is_replaced && !simulated() && own->sm == host::GetInfo(device()).sm;
      if (!source.module) source.module = host::LoadModule(device(), as_cubin ? own->cubin : ptx);
    }
    tenon_kernel* kernel = nullptr;
    const tenon_status status = tenon_module_get_kernel(source.module.get(), name.c_str(), &kernel);
    if (status == TENON_ERROR_NOT_FOUND) continue;
    host::Check(status);
    return {kernel, source.name};
  }
  return {};
}

void Session::RefuseUnknownKernels() const {
  for (const Source& source : machine_->sources) {
    for (const std::string& name : host::ListKernels(source.module.get())) {
      if (IsSuiteKernel(name) || std::ranges::count(options_.ignored, name) != 0) continue;
      throw host::Error(
          TENON_ERROR_INVALID_MODULE,
          Text(source.name, " defines ", name, ", which no case launches. --list has ",
               "the right names, and --ignore ", name, " allows it"));
    }
  }
}

std::string Session::Obstacle(const Case& test) const {
  if (test.backends == (simulated() ? kGpuOnly : kSimOnly)) {
    return simulated() ? "it needs a GPU" : "it needs the simulator";
  }
  if (test.target.empty() || follows_cases()) return "";
  // Among Blackwell's GPUs, the functions that a case calls decide.
  const uint32_t wanted = std::stoul(test.target.substr(3)), sm = host::GetInfo(device()).sm;
  return wanted == sm || std::min(wanted, sm) >= 100 ? "" : "it is for " + test.target;
}

Result Session::Run(const Case& test, uint64_t seed, std::span<char> note) {
  if (const std::string obstacle = Obstacle(test); !obstacle.empty()) {
    return {Outcome::kSkipped, obstacle};
  }
  Result result;
  warnings_.clear();
  try {
    if (follows_cases()) Use(test.target.empty() ? kDefaultTarget : test.target);
    if (simulated()) host::Check(tenon_sim_set_seed(device(), seed));
    CaseRun run(*this, test, seed, note);
    run.SkipIfKernelIsLeftOut();
    test.run(run);
    run.CheckGuards();
    result.kernels = run.KernelNames();
    if (!warnings_.empty()) result = {Outcome::kFailed, warnings_};
  } catch (const Verdict& verdict) {
    result = {verdict.outcome, warnings_ + verdict.message};
  } catch (const std::exception& error) {
    result = {Outcome::kFailed, warnings_ + error.what()};
  }
  if (simulated()) result.functions = CalledFunctions(device());
  result.device_lost = !simulated() && tenon_device_synchronize(device()) != TENON_OK;
  return result;
}

}  // namespace tenon::conform
