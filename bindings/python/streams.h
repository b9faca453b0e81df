// The stream of a launch that names none.
//
// Its work belongs in order with several streams: PyTorch's and CuPy's current ones, and each
// array's own. Nearly always they are one and the same. Otherwise it goes to one of them, waits for
// the others, and has them wait for it.
#pragma once

#include <algorithm>
#include <vector>

#include "bindings/python/convert.h"

namespace tenon::python {

enum class Library : char { kPyTorch, kCuPy };

// The base of tenon.Device, which owns the handle.
struct Device {
  explicit Device(nb::handle address) : handle(Handle<tenon_device>(address)) {
    tenon_device_info info;
    Check(tenon_device_get_info(handle, &info));
    Check(tenon_device_get_ordinal(handle, &ordinal));
    is_simulator = info.is_simulator != 0;
  }

  tenon_device* handle;
  int32_t ordinal = 0;
  bool is_simulator;
};

// None, a handle, a PyTorch stream or anything with the CUDA stream protocol.
inline void* Stream(nb::handle stream) {
  if (stream.is_none()) return nullptr;
  if (PyLong_Check(stream.ptr())) return Handle(stream, "stream");
  if (const nb::object handle = nb::getattr(stream, "cuda_stream"_name, nb::handle())) {
    return Handle(handle, "stream");
  }
  if (const nb::object protocol = nb::getattr(stream, "__cuda_stream__", nb::handle())) {
    return Handle(protocol()[1], "stream");
  }
  Raise(PyExc_TypeError, "stream is %R, not a CUDA stream or its handle", stream.ptr());
}

// Null while the program has not used the GPU through the library. It is never imported here.
inline nb::handle CurrentStreamFunction(Library library) {
  static nb::handle functions[2];
  nb::handle& function = functions[static_cast<int>(library)];
  if (function) return function;
  const nb::handle name = library == Library::kPyTorch ? "torch"_name : "cupy"_name;
  const nb::handle module = PyDict_GetItem(PyImport_GetModuleDict(), name.ptr());
  const nb::object cuda = module ? nb::getattr(module, "cuda", nb::handle()) : nb::object();
  if (!cuda) return function;
  if (library == Library::kCuPy) {
    function = nb::getattr(cuda, "get_current_stream", nb::handle()).release();
  } else if (nb::hasattr(cuda, "is_initialized") && nb::bool_(cuda.attr("is_initialized")())) {
    // What Triton and torch.compile call. The public function takes longer than a launch.
    function = nb::getattr(module.attr("_C"), "_cuda_getCurrentRawStream").release();
  }
  return function;
}

inline void* CurrentStream(Library library, int32_t ordinal) {
  const nb::handle function = CurrentStreamFunction(library);
  if (!function) return nullptr;
  nb::object stream = function(ordinal);
  if (library == Library::kCuPy) stream = stream.attr("ptr"_name);
  return Handle(stream, "the current stream");
}

class Streams {
 public:
  // `stream` is the caller's choice, which stands alone, or None.
  Streams(const Device& device, nb::handle stream)
      : device_(device), is_given_(!stream.is_none()), chosen_(Stream(stream)) {}

  void Follow(Library library) { has_arrays_[static_cast<int>(library)] = true; }

  void Follow(void* stream) {
    if (is_given_) return;
    if (Address(stream) <= kLegacyStream) {
      follows_default_ = true;
    } else if (std::ranges::find(others_, stream) == others_.end()) {
      others_.push_back(stream);
    }
  }

  // For an array that is ready on given(), and cannot say which stream will use it next.
  void FollowUnknown(nb::object export_to_hold) {
    Follow(nullptr);
    exports_.push_back(std::move(export_to_hold));
  }

  // Before Choose: the caller's stream, or else the default one.
  void* given() const { return chosen_; }

  void* Choose() {
    if (!is_given_ && !device_.is_simulator) FollowCurrentStreams();
    // A graph can neither wait for work outside it nor be waited for.
    const auto captured = std::ranges::find_if(others_, [&](void* s) { return IsCapturing(s); });
    is_capturing_ = captured != others_.end() || IsCapturing(chosen_);
    if (is_capturing_ && !is_given_) {
      std::erase_if(others_, [&](void* stream) { return !IsCapturing(stream); });
      follows_default_ = false;
    }
    if (!others_.empty()) {
      chosen_ = others_.back();
      others_.pop_back();
      if (follows_default_) others_.push_back(nullptr);
    }
    return chosen_;
  }

  // These two come after Choose.
  bool is_capturing() const { return is_capturing_; }

  template <typename Work>
  void Queue(Work work) const {
    Unlocked([&] {
      for (void* other : others_) Check(tenon_stream_wait(device_.handle, chosen_, other));
      Check(work());
      for (void* waiting : others_) Check(tenon_stream_wait(device_.handle, waiting, chosen_));
      if (!exports_.empty() && !is_given_ && !is_capturing_) {
        Check(tenon_stream_synchronize(device_.handle, chosen_));
      }
    });
  }

 private:
  static constexpr uintptr_t kLegacyStream = 1;  // the default stream's other handle

  void FollowCurrentStreams() {
    for (const Library library : {Library::kCuPy, Library::kPyTorch}) {
      void* stream = CurrentStream(library, device_.ordinal);
      if (stream != nullptr || has_arrays_[static_cast<int>(library)]) Follow(stream);
    }
  }

  bool IsCapturing(void* stream) const {
    int32_t is_capturing = 0;
    if (stream != nullptr) Check(tenon_stream_is_capturing(device_.handle, stream, &is_capturing));
    return is_capturing != 0;
  }

  Device device_;
  bool is_given_;
  void* chosen_;
  bool has_arrays_[2] = {};  // of each Library
  bool follows_default_ = false;
  bool is_capturing_ = false;
  std::vector<void*> others_;
  std::vector<nb::object> exports_;
};

}  // namespace tenon::python
