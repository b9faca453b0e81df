#include "codegen/threadmap/print.h"

#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/JSON.h>

#include <algorithm>
#include <variant>
#include <vector>

#include "codegen/support/text.h"

namespace tenon {
namespace {

using Numbers = std::vector<int>;
using Offsets = std::vector<Numbers>;

// What the table and the JSON both show, in order.
struct Field {
  std::string key;
  std::variant<int, std::string, Numbers, Offsets> value;
};

Numbers Tuple(OutputTileShape shape) {
  return {shape.column, shape.row, shape.group, shape.cluster, shape.tile};
}

using OffsetOf = TileOffset (ThreadMap::*)(int32_t) const;

Offsets RowFirst(const ThreadMap& map, OffsetOf offset_of, int count) {
  Offsets offsets;
  for (int i = 0; i < count; ++i) {
    const TileOffset offset = (map.*offset_of)(i);
    offsets.push_back({offset.row, offset.column});
  }
  return offsets;
}

Offsets ContiguousFirst(const ThreadMap& map, OffsetOf offset_of, int count) {
  Offsets offsets = RowFirst(map, offset_of, count);
  for (Numbers& offset : offsets) std::ranges::reverse(offset);
  return offsets;
}

std::vector<Field> InterleavedFields(const ThreadMap& map) {
  return {{"kind", "interleaved"},
          {"warp_count", Numbers{map.warps_per_cluster, map.shape.row}},
          {"iterations", Numbers{map.count.column, map.count.row}},
          {"threads", map.threads},
          {"elements_per_access", map.elements_per_access},
          {"element_bits", map.element_bits},
          {"delta", Numbers{map.delta.column, map.delta.row}},
          {"initial_offset", ContiguousFirst(map, &ThreadMap::InitialOffset, map.threads)},
          {"step_offset", ContiguousFirst(map, &ThreadMap::StepOffset, map.Steps())}};
}

std::vector<Field> Fields(const ThreadMap& map) {
  if (map.kind == ThreadMapKind::kInterleaved) return InterleavedFields(map);
  const bool optimal = map.kind == ThreadMapKind::kOptimal;
  Numbers step_rows;
  for (const Numbers& offset : RowFirst(map, &ThreadMap::StepOffset, map.Steps())) {
    step_rows.push_back(offset[0]);
  }
  std::vector<Field> fields = {
      {"kind", optimal ? "optimal" : "basic"},
      {"shape", Tuple(map.shape)},
      {"count", Tuple(map.count)},
      {"threads", map.threads},
      {"elements_per_access", map.elements_per_access},
      {"iterations", Tuple(map.iterations)},
      {"delta", Tuple(map.delta)},
      {"step_row_offset", step_rows},
      {"iteration_offset", RowFirst(map, &ThreadMap::IterationOffset, map.Accesses())},
      {"initial_offset", RowFirst(map, &ThreadMap::InitialOffset, map.threads)}};
  if (!optimal) {
    fields.push_back({"base_offset", ContiguousFirst(map, &ThreadMap::BaseOffset, map.threads)});
    return fields;
  }
  const ThreadMap compacted = CompactedThreadMap(map);
  fields.insert(fields.end(), {{"element_bits", map.element_bits},
                               {"row_arrangement", map.arrangement.is_2d != 0 ? "2d" : "1d"},
                               {"access_width", map.arrangement.access_width},
                               {"access_rows", map.arrangement.access_rows},
                               {"compacted_iterations", Tuple(compacted.iterations)},
                               {"compacted_delta", Tuple(compacted.delta)},
                               {"compacted_initial_offset",
                                RowFirst(compacted, &ThreadMap::InitialOffset, map.threads)}});
  return fields;
}

std::string Cell(int value) { return std::to_string(value); }
std::string Cell(const std::string& value) { return value; }
std::string Cell(const Numbers& values) { return Join(values, ","); }
std::string Cell(const Offsets& offsets) {
  constexpr size_t kPerLine = 8;
  std::string text;
  for (size_t i = 0; i < offsets.size(); ++i) {
    if (i % kPerLine == 0) text += llvm::formatv("\n{0,6}:", i);
    text += llvm::formatv(" {0,9}", Cell(offsets[i]));
  }
  return text;
}

}  // namespace

std::string ThreadMapTable(const ThreadMap& map) {
  const bool interleaved = map.kind == ThreadMapKind::kInterleaved;
  std::string figures = llvm::formatv("{0,-22}{1} rows of {2} elements, each covered once\n",
                                      "tile", map.Rows(), map.Columns());
  std::string lists;
  for (const auto& [key, value] : Fields(map)) {
    const std::string text = std::visit([](const auto& v) { return Cell(v); }, value);
    if (std::holds_alternative<Offsets>(value)) {
      const bool pitch_linear = interleaved || key == "base_offset";
      Append(lists, "\n", key, " (", pitch_linear ? "contiguous,strided" : "row,column", ")", text,
             "\n");
    } else {
      figures += llvm::formatv("{0,-22}{1}\n", key, text);
    }
  }
  return figures + lists;
}

std::string ThreadMapJson(const ThreadMap& map) {
  llvm::json::Object object{{"exact_cover", map.Valid()}};
  for (const auto& [key, value] : Fields(map)) {
    object[key] = std::visit([](const auto& v) { return llvm::json::Value(v); }, value);
  }
  std::string text;
  llvm::raw_string_ostream(text) << llvm::json::Value(std::move(object)) << '\n';
  return text;
}

std::string ThreadMapSvg(const ThreadMap& map) {
  constexpr int kCellWidth = 28, kCellHeight = 14, kLeft = 40, kTop = 44, kMinWidth = 560;
  const int vectors = map.Columns() / map.elements_per_access;
  const int width = std::max(kLeft + vectors * kCellWidth + 8, kMinWidth);
  const int height = kTop + map.Rows() * kCellHeight + 8;
  std::string svg = llvm::formatv(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" )"
      R"(font-family="sans-serif" font-size="9" text-anchor="middle">
<rect width="{0}" height="{1}" fill="white"/>
<text x="{2}" y="18" font-size="12" text-anchor="start">{3} x {4} elements, {5} a cell. )"
      "Number: thread. Colour: warp. Darker: step 0.</text>\n",
      width, height, kLeft, map.Rows(), map.Columns(), map.elements_per_access);
  const auto label = [&](int x, int y, int number) {
    return llvm::formatv(R"(<text x="{0}" y="{1}">{2}</text>)", x + kCellWidth / 2,
                         y + kCellHeight - 4, number)
        .str();
  };
  for (int vector = 0; vector < vectors; ++vector) {
    svg += label(kLeft + vector * kCellWidth, kTop - kCellHeight, vector * map.elements_per_access);
  }
  for (int row = 0; row < map.Rows(); ++row) {
    svg += label(kLeft - kCellWidth, kTop + row * kCellHeight, row);
  }
  for (int step = 0; step < map.Steps(); ++step) {
    for (int access = 0; access < map.Accesses(); ++access) {
      for (int thread = 0; thread < map.threads; ++thread) {
        const TileOffset at = map.Offset(thread, access, step);
        const int x = kLeft + at.column / map.elements_per_access * kCellWidth;
        const int y = kTop + at.row * kCellHeight;
        // The golden angle keeps neighbouring warps' hues apart, however many there are.
        const int hue = thread / 32 * 137 % 360;
        svg += llvm::formatv(
            "\n<g><title>row {0}, column {1}: thread {2}, access {3}, step {4}</title>"
            R"svg(<rect x="{5}" y="{6}" width="{7}" height="{8}" fill="hsl({9},70%,{10}%)"/>{11}</g>)svg",
            at.row, at.column, thread, access, step, x, y, kCellWidth - 1, kCellHeight - 1, hue,
            step == 0 ? 68 : 87, label(x, y, thread));
      }
    }
  }
  return svg + "\n</svg>\n";
}

}  // namespace tenon
