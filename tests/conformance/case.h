// All that a conformance case needs. docs/conformance.md shows how to write one.
#pragma once

#include <cstring>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "tenon/host_cxx.h"

namespace tenon::conform {

class Context;

enum Backends { kBoth, kGpuOnly, kSimOnly };

struct Case {
  std::string family;
  std::string name;  // unique among all families
  std::function<void(Context&)> run;
  std::string convention;  // the kernel's parameters, its launch and what it must do
  std::string kernel;      // when it is not `name`
  Backends backends = kBoth;
  std::string target;  // "sm_100a": simulated as that, and skipped on a GPU of another generation
  std::string
      must_fail;  // a broken twin, which passes by failing with this (or one of a|b) in the message
  bool allow_stack = false;  // otherwise a kernel with a stack frame or spills fails on a GPU
};

void Register(Case test);

// Registers `test`, and `<name>_unprotected`: a twin with `protect` 0 that runs on `twin_backends`
// and takes test.must_fail.
void RegisterWithTwin(Case test, Backends twin_backends,
                      const std::function<void(Context& c, uint32_t protect)>& run);

// TENON_CASE(family, name, "convention", .backends = kGpuOnly) { c.Launch(...); c.Expect(...); }
#define TENON_CASE(family_, name_, ...)                                                        \
  static void Case_##name_(::tenon::conform::Context& c);                                      \
  TENON_CASES(name_) {                                                                         \
    ::tenon::conform::Register(                                                                \
        {.family = #family_, .name = #name_, .run = Case_##name_, .convention = __VA_ARGS__}); \
  }                                                                                            \
  static void Case_##name_(::tenon::conform::Context& c)

// TENON_CASES(label) { for (...) Register({...}); }
#define TENON_CASES(label)                                                            \
  static void Register_##label();                                                     \
  [[maybe_unused]] static const bool registered_##label = (Register_##label(), true); \
  static void Register_##label()

// Numbers and strings in a row.
template <typename... Parts>
std::string Text(const Parts&... parts) {
  std::string text;
  [[maybe_unused]] const auto append = [&]<typename T>(const T& part) {
    if constexpr (std::is_arithmetic_v<T>) {
      text += std::to_string(part);
    } else {
      text += part;
    }
  };
  (append(parts), ...);
  return text;
}

// Every byte of an output and of a guard zone starts as this.
constexpr uint8_t kMarkerByte = 0xA5;

template <typename T>
T Marker() {
  T value;
  std::memset(&value, kMarkerByte, sizeof(T));
  return value;
}

// {value(0), value(1), ...}
template <typename T, typename Function>
std::vector<T> Tabulate(size_t count, Function value) {
  std::vector<T> values(count);
  for (size_t i = 0; i < count; ++i) values[i] = static_cast<T>(value(i));
  return values;
}

// Device memory that lives until the case ends. As a launch argument it is its pointer.
template <typename T>
class Buffer {
 public:
  Buffer(tenon_device* device, void* data, size_t size)
      : device_(device), data_(static_cast<T*>(data)), size_(size) {}

  T* const& data() const { return data_; }  // aligned to 256
  size_t size() const { return size_; }
  Buffer Slice(size_t first, size_t count) const { return {device_, data_ + first, count}; }

  std::vector<T> Read() const {
    std::vector<T> values(size_);
    host::Check(tenon_memory_copy(device_, values.data(), data_, size_ * sizeof(T), nullptr));
    return values;
  }
  void Write(const std::vector<T>& values) const {
    host::Check(
        tenon_memory_copy(device_, data_, values.data(), values.size() * sizeof(T), nullptr));
  }
  void Fill(uint8_t byte = kMarkerByte) const {
    host::Check(tenon_memory_fill(device_, data_, byte, size_ * sizeof(T), nullptr));
  }

 private:
  tenon_device* device_;
  T* data_;
  size_t size_;
};

// One run of one case. The first failure ends it, by an exception.
class Context {
 public:
  virtual tenon_device* device() const = 0;
  bool simulated() const { return host::GetInfo(device()).is_simulator; }

  // Filled with the marker, between guard zones that are checked when the case ends.
  template <typename T>
  Buffer<T> Output(size_t count) {
    return {device(), Allocate(count * sizeof(T), /*guarded=*/true), count};
  }
  // Holds `values`, between guard zones.
  template <typename T>
  Buffer<T> Input(const std::vector<T>& values) {
    const Buffer<T> buffer = Output<T>(values.size());
    buffer.Write(values);
    return buffer;
  }
  // A whole allocation, unfilled: for gigabytes, or to end exactly where the allocation does.
  template <typename T>
  Buffer<T> Raw(size_t count) {
    return {device(), Allocate(count * sizeof(T), /*guarded=*/false), count};
  }

  tenon_tensor_map Map(const tenon_tensor_map_desc& desc) const {
    return host::EncodeTensorMap(device(), desc);
  }

  // The same map, in device memory.
  Buffer<tenon_tensor_map> DeviceMap(const tenon_tensor_map_desc& desc) {
    return Input(std::vector{Map(desc)});
  }

  // By default the case's own. If a frontend's module lacks another one, the case is skipped.
  virtual tenon_kernel* Kernel(const std::string& name = "") = 0;

  // The PTX in one of the suite's compressed files, unless `--kernels` has a file of this name,
  // such as "gemm/repack.ptx". Empty if there is neither.
  virtual std::string_view Ptx(const std::string& name, std::string_view compressed) = 0;

  // Launches and waits. Each argument has exactly its parameter's type.
  template <typename... Args>
  void Launch(tenon_kernel* kernel, const tenon_launch_config& config, const Args&... args) {
    LaunchList(kernel, config, {host::Arg(Unwrap(args))...});
  }
  template <typename... Args>
  void Launch(const tenon_launch_config& config, const Args&... args) {
    Launch(Kernel(), config, args...);
  }

  // Compares bit for bit. With `columns`, a difference is placed by row and column.
  template <typename T>
  void Expect(const std::vector<T>& actual, const std::vector<T>& expected,
              const std::string& what = "the output", size_t columns = 0) {
    constexpr char kKind = std::is_floating_point_v<T> ? 'f' : std::is_signed_v<T> ? 'i' : 'u';
    Compare(std::as_bytes(std::span(actual)), std::as_bytes(std::span(expected)), sizeof(T), kKind,
            what, columns);
  }
  template <typename T>
  void Expect(const Buffer<T>& actual, const std::vector<T>& expected,
              const std::string& what = "the output", size_t columns = 0) {
    Expect(actual.Read(), expected, what, columns);
  }
  template <typename... Parts>
  void Check(bool condition, const Parts&... message) {
    if (!condition) Fail(Text(message...));
  }
  [[noreturn]] static void Fail(const std::string& message);
  [[noreturn]] static void Skip(const std::string& reason);

  // Names the variant that runs from here on, for any failure's message, a hang's included.
  template <typename... Parts>
  void Note(const Parts&... parts) {
    SetNote(Text(parts...));
  }

  // From the run's seed and the case's name. Both ends are included.
  virtual int64_t Random(int64_t low, int64_t high) = 0;
  template <typename T>
  std::vector<T> RandomVector(size_t count, int64_t low, int64_t high) {
    return Tabulate<T>(count, [&](size_t) { return Random(low, high); });
  }

 protected:
  ~Context() = default;

 private:
  template <typename T>
  static const T& Unwrap(const T& value) {
    return value;  // NOLINT(bugprone-return-const-ref-from-parameter)
  }
  template <typename T>
  static T* const& Unwrap(const Buffer<T>& buffer) {
    return buffer.data();
  }

  static void Compare(std::span<const std::byte> actual, std::span<const std::byte> expected,
                      size_t element_bytes, char kind, const std::string& what, size_t columns);
  virtual void LaunchList(tenon_kernel* kernel, const tenon_launch_config& config,
                          std::vector<tenon_arg> args) = 0;
  virtual void* Allocate(size_t bytes, bool guarded) = 0;
  virtual void SetNote(const std::string& note) = 0;
};

}  // namespace tenon::conform
