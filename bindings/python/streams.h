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

// Null while the program has not used the GPU through the library. It is never imported here.
inline PyObject* CurrentStreamFunction(Library library) {
  static PyObject* functions[2] = {};
  PyObject*& function = functions[static_cast<int>(library)];
  if (function != nullptr) return function;
  const bool is_pytorch = library == Library::kPyTorch;
  PyObject* module = PyDict_GetItem(PyImport_GetModuleDict(),
                                    is_pytorch ? TENON_NAME("torch") : TENON_NAME("cupy"));
  const Owned cuda = module == nullptr ? nullptr : Attribute(module, TENON_NAME("cuda"));
  if (!cuda) return nullptr;
  if (!is_pytorch) {
    function = Attribute(cuda.get(), TENON_NAME("get_current_stream")).release();
  } else if (Attribute(cuda.get(), TENON_NAME("is_initialized")) &&
             CallMethod(cuda.get(), TENON_NAME("is_initialized")).get() == Py_True) {
    // What Triton and torch.compile call. The public function takes longer than a launch.
    const Owned native = Get(module, TENON_NAME("_C"));
    function = Get(native.get(), TENON_NAME("_cuda_getCurrentRawStream")).release();
  }
  return function;
}

inline void* CurrentStream(Library library, int32_t ordinal) {
  PyObject* function = CurrentStreamFunction(library);
  if (function == nullptr) return nullptr;
  Owned stream =
      Own(PyObject_CallFunctionObjArgs(function, Own(PyLong_FromLong(ordinal)).get(), nullptr));
  if (library == Library::kCuPy) stream = Get(stream.get(), TENON_NAME("ptr"));
  return Handle(stream.get(), "the current stream");
}

class Streams {
 public:
  // `stream` is the caller's choice, which stands alone, or None.
  Streams(tenon_device* device, PyObject* stream)
      : device_(device), is_given_(stream != Py_None), chosen_(Stream(stream)) {}

  void Follow(Library library) { has_arrays_[static_cast<int>(library)] = true; }

  void Follow(void* stream) {
    if (is_given_) return;
    if (reinterpret_cast<uintptr_t>(stream) <= kLegacyStream) {
      follows_default_ = true;
    } else if (std::ranges::find(others_, stream) == others_.end()) {
      others_.push_back(stream);
    }
  }

  // For an array that is ready on given(), and cannot say which stream will use it next.
  void FollowUnknown(Owned export_to_hold) {
    Follow(nullptr);
    exports_.push_back(std::move(export_to_hold));
  }

  // Before Choose: the caller's stream, or else the default one.
  void* given() const { return chosen_; }

  void* Choose() {
    if (!is_given_) FollowCurrentStreams();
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
    const Unlocked unlocked;
    for (void* other : others_) Check(tenon_stream_wait(device_, chosen_, other));
    Check(work());
    for (void* waiting : others_) Check(tenon_stream_wait(device_, waiting, chosen_));
    if (!exports_.empty() && !is_given_ && !is_capturing_) {
      Check(tenon_stream_synchronize(device_, chosen_));
    }
  }

 private:
  static constexpr uintptr_t kLegacyStream = 1;  // the default stream's other handle

  void FollowCurrentStreams() {
    tenon_device_info info;
    Check(tenon_device_get_info(device_, &info));
    if (info.is_simulator != 0) return;
    int32_t ordinal = 0;
    Check(tenon_device_get_ordinal(device_, &ordinal));
    for (const Library library : {Library::kCuPy, Library::kPyTorch}) {
      void* stream = CurrentStream(library, ordinal);
      if (stream != nullptr || has_arrays_[static_cast<int>(library)]) Follow(stream);
    }
  }

  bool IsCapturing(void* stream) const {
    int32_t is_capturing = 0;
    if (stream != nullptr) Check(tenon_stream_is_capturing(device_, stream, &is_capturing));
    return is_capturing != 0;
  }

  tenon_device* device_;
  bool is_given_;
  void* chosen_;
  bool has_arrays_[2] = {};  // of each Library
  bool follows_default_ = false;
  bool is_capturing_ = false;
  std::vector<void*> others_;
  std::vector<Owned> exports_;
};

}  // namespace tenon::python
