// A map that a kernel has edited must copy as one that the host made with the new field does.
#include <algorithm>

#include "tests/conformance/sweep/sweep.h"

namespace tenon::conform {
namespace {

using Desc = tenon_tensor_map_desc;

constexpr uint32_t kTensorBytes = 64 << 10;
constexpr uint32_t kMapOffset = kScriptBytes - sizeof(tenon_tensor_map);

// From column 16, the box hangs over two edges and reaches the others.
constexpr Desc kOriginal = {.element = TENON_ELEMENT_F16,
                            .rank = 5,
                            .sizes = {24, 2, 2, 2, 2},
                            .pitches = {256, 1024, 4096, 16384},
                            .box = {16, 3, 2, 2, 2},
                            .load_only = 1};

struct Edit {
  std::string name;  // of the tensormap_replace function
  Arguments arguments;
  Desc before = kOriginal;
  Desc after = kOriginal;
  std::string copy = "store";  // a copy that shows the difference
  uint32_t loaded_bytes = 0;
  uint32_t moved_base = 0;
};

class Trial {
 public:
  Trial(Context& c, const Edit& edit)
      : c_(c),
        edit_(edit),
        memory_(c.RandomVector<uint8_t>(kTensorBytes, 0, 255)),
        tensor_(c.Input(memory_)),
        start_(c) {}

  // Global and shared memory after the copy. With a scope, the kernel edits the map first.
  Bytes Outcome(Desc desc, uint32_t moved_base, std::string_view scope = "") {
    tensor_.Write(memory_);
    desc.base = tensor_.data() + moved_base;
    const tenon_tensor_map map = c_.Map(desc);
    const bool in_shared = edit_.name.ends_with("shared");
    const auto slot =
        scope.empty() || !in_shared ? c_.DeviceMap(desc) : c_.Output<tenon_tensor_map>(1);
    Script script = start_;
    std::memcpy(&script.shared[kMapOffset], &map, sizeof map);
    if (!scope.empty()) {
      Arguments arguments = edit_.arguments;
      arguments["map"] = in_shared ? kMapOffset : Address(slot.data());
      arguments["base"] = Address(tensor_.data() + edit_.moved_base);
      script.Add(edit_.name, arguments);
      script.Add(
          Text(in_shared ? "tensormap_cp_fenceproxy_" : "fence_proxy_tensormap_release_", scope),
          {{"destination", Address(slot.data())}, {"source", kMapOffset}});
      script.Add(Text("fence_proxy_tensormap_acquire_", scope), {{"map", Address(slot.data())}});
    }
    const bool reduces = edit_.copy != "load" && edit_.copy != "store";
    script.Add(Text(reduces ? "cp_reduce_async_bulk_tensor_" : "cp_async_bulk_tensor_",
                    edit_.after.rank, "d_", edit_.copy),
               {{"map", Address(slot.data())},
                {"x", 16},
                {"y", 0},
                {"z", 0},
                {"w", 0},
                {"v", 0},
                {"source", 0},
                {"destination", 0},
                {"mbarrier", kCopyMbarrier}});
    script.expected_bytes[0] = edit_.loaded_bytes;
    script.Run();
    Bytes outcome = tensor_.Read();
    outcome.insert(outcome.end(), script.shared.begin(), script.shared.begin() + kMapOffset);
    return outcome;
  }

 private:
  Context& c_;
  const Edit& edit_;
  Bytes memory_;
  Buffer<uint8_t> tensor_;
  Script start_;
};

void SetElement(const Function& f, Edit& edit) {
  // In the order of tenon_element, from 1. Each type's copy tells it from the others of its size.
  const std::pair<std::string_view, const char*> types[] = {
      {"u8", "store"},    {"u16", "store"}, {"u32", "max"},      {"s32", "max"}, {"u64", "max"},
      {"s64", "max"},     {"f16", "add"},   {"f32", "add"},      {"f64", "add"}, {"bf16", "add"},
      {"f32_ftz", "add"}, {"tf32", "load"}, {"tf32_ftz", "load"}};
  for (size_t i = 0; i < std::size(types); ++i) {
    if (!f.Has(types[i].first)) continue;
    edit.after.element = static_cast<tenon_element>(i + 1);
    edit.copy = types[i].second;
  }
  edit.before.element = f.Has("u8") ? TENON_ELEMENT_U16 : TENON_ELEMENT_U8;
  edit.loaded_bytes = edit.copy == "load" ? 24 * 16 * 4 : 0;
}

std::vector<Edit> Edits(const Function& f) {
  std::vector<Edit> edits;
  const auto add = [&](uint32_t axis = 0, uint64_t value = 0) -> Edit& {
    return edits.emplace_back(
        Edit{Text(f.name), {{"axis", axis}, {"value", value}, {"setting", value}}});
  };
  for (uint32_t axis = 0; axis < 5; ++axis) {
    const uint32_t size = axis == 0 ? 32 : 1;
    if (f.Has("global_dim")) add(axis, size).after.sizes[axis] = size;
    if (f.Has("box_dim")) add(axis, axis == 0 ? 8 : 1).after.box[axis] = axis == 0 ? 8 : 1;
    if (f.Has("element_stride") && axis != 0) add(axis, 2).after.element_strides[axis] = 2;
    if (f.Has("global_stride") && axis != 4) {
      const uint64_t pitch = kOriginal.pitches[axis] + 80;
      add(axis, pitch).after.pitches[axis] = pitch;
    }
    if (f.Has(Text("rank_", axis + 1, "d"))) {
      Edit& edit = add();
      edit.after.rank = axis + 1;
      if (axis < 4) continue;
      // A map of rank 4 has no last pitch, and the host gives its last axis one element.
      edit.before.rank = 4;
      edit.after.sizes[4] = edit.after.box[4] = 1;
    }
  }
  for (const uint32_t span : {0, 32, 64, 128}) {
    if (!f.Has("swizzle_mode")) break;
    Edit& edit = add(0, span);
    edit.before.swizzle_bytes = span == 0 ? 32 : 0;
    edit.after.swizzle_bytes = span;
  }
  for (const uint32_t fill : {0, 1}) {
    if (!f.Has("fill_mode")) break;
    Edit& edit = add(0, fill);
    edit.before.nan_fill = 1 - fill;
    edit.after.nan_fill = fill;
    edit.copy = "load";
    edit.loaded_bytes = 24 * 16 * 2;
  }
  if (f.Has("interleave_layout")) add().before.interleave_bytes = 16;
  if (f.Has("global_address")) add().moved_base = 48;
  if (f.Has("elemtype")) SetElement(f, add());
  return edits;
}

void CheckEdit(Context& c, const Function& f) {
  const std::vector<Edit> edits = Edits(f);
  c.Check(!edits.empty(), "no oracle knows ", f.name);
  uint32_t turn = f.id / 2;
  for (const Edit& edit : edits) {
    // The fences have no cases of their own, and take turns here.
    constexpr const char* kScopes[] = {"cta", "cluster", "gpu", "sys"};
    const char* scope = kScopes[turn++ % 4];
    c.Note("axis ", edit.arguments.at("axis"), ", value ", edit.arguments.at("value"), ", ", scope);
    Trial trial(c, edit);
    c.Expect(trial.Outcome(edit.before, 0, scope), trial.Outcome(edit.after, edit.moved_base),
             "the tensor, then shared memory");
  }
}

}  // namespace

TENON_CASES(map_edits) {
  // The simulator copies nothing under Blackwell's own settings.
  RegisterSweep({"tensor_map_edit", "copies", CheckEdit,
                 [](const Function& f) { return f.Has("replace") && f.target == "sm_90a"; }});
}

}  // namespace tenon::conform
