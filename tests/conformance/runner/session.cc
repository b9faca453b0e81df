#include "tests/conformance/runner/session.h"

#include <zstd.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <map>
#include <random>

#include "tenon/sim.h"

namespace tenon::conform {
namespace {

constexpr size_t kGuardBytes = 1024;

// Whether text that starts with a target's name is for this device.
bool IsFor(std::string_view target, const tenon_device_info& device) {
  return target.starts_with("sm_") && std::stoul(std::string(target.substr(3))) == device.sm;
}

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
      const tenon_device_info info = host::GetInfo(device());
      // The suite's own kernels are built for Hopper, unless the case names another target.
      if (info.sm != 90 && test_.target.empty()) {
        Skip(Text(name, " is not built for sm_", info.sm));
      }
      Fail("the suite has no kernel named " + name);
    }
    const tenon_kernel_info info = InfoOf(found.kernel);
    Check(info.stack_bytes == 0 || test_.allow_stack || simulated(), name, " has ",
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

Session::Session(const Options& options) : options_(options) { Use(options.arch); }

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
  for (const auto& [name, image] : embedded::ConformanceKernels()) {
    if (name.ends_with(".cubin") && IsFor(name, host::GetInfo(device()))) {
      machine_->sources.push_back({.name = std::string(name), .cubin = image});
    }
  }
}

std::string_view Session::Ptx(const std::string& name, std::string_view compressed) {
  std::string& text = ptx_[name];
  if (!text.empty()) return text;
  if (std::ifstream file(options_.kernel_folder + "/" + name);
      !options_.kernel_folder.empty() && file) {
    return text.assign(std::istreambuf_iterator<char>(file), {});
  }
  text.resize(ZSTD_getFrameContentSize(compressed.data(), compressed.size()));
  text.resize(ZSTD_decompress(text.data(), text.size(), compressed.data(), compressed.size()));
  return text;
}

std::string_view Session::PtxOf(const std::string& cubin) {
  const std::string name = std::filesystem::path(cubin).replace_extension(".ptx");
  const auto files = embedded::ConformanceKernels();
  return Ptx(name, std::ranges::find(files, name + ".zst", &EmbeddedFile::name)->contents);
}

Session::Found Session::FindKernel(const std::string& name) {
  for (Source& source : machine_->sources) {
    if (!source.module) {
      // Only a module whose symbol table has the name is worth loading.
      if (!memmem(source.cubin.data(), source.cubin.size(), name.c_str(), name.size() + 1))
        continue;
      source.module = host::LoadModule(device(), simulated() ? PtxOf(source.name) : source.cubin);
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

Result Session::Run(const Case& test, uint64_t seed, std::span<char> note) {
  if (test.backends == (simulated() ? kGpuOnly : kSimOnly)) {
    return {Outcome::kSkipped, simulated() ? "it needs a GPU" : "it needs the simulator"};
  }
  // A frontend's modules are for one target, as a GPU is.
  const bool can_change_target = simulated() && !has_frontend_modules();
  if (!can_change_target && !test.target.empty() && !IsFor(test.target, host::GetInfo(device()))) {
    return {Outcome::kSkipped, "it needs " + test.target};
  }
  Result result;
  warnings_.clear();
  try {
    if (can_change_target) Use(test.target.empty() ? options_.arch : test.target);
    if (simulated()) host::Check(tenon_sim_set_seed(device(), seed));
    CaseRun run(*this, test, seed, note);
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
