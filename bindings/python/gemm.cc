// tenon.torch's dense product, for which reading the tensors in Python takes longer than a launch.
#include "tenon/gemm.h"

#include "bindings/python/arrays.h"
#include "bindings/python/module.h"

namespace tenon::python {
namespace {

constexpr nb::dlpack::dtype kBf16 = {static_cast<uint8_t>(nb::dlpack::dtype_code::Bfloat), 16, 1};
constexpr nb::dlpack::dtype kF16 = {static_cast<uint8_t>(nb::dlpack::dtype_code::Float), 16, 1};

struct Matrix {
  int64_t rows, columns;
  tenon_gemm_matrix layout;
};

// A tensor that is not empty, with its leading axes as the rows, if the library takes its strides.
std::optional<Matrix> AsMatrix(const DLTensor& tensor) {
  if (tensor.ndim == 0 || tensor.data == nullptr || tensor.strides == nullptr) return std::nullopt;
  const int64_t columns = tensor.shape[tensor.ndim - 1];
  const int64_t across = columns == 1 ? 1 : tensor.strides[tensor.ndim - 1];
  int64_t rows = 1, down = columns;
  for (int32_t axis = tensor.ndim - 2; axis >= 0; --axis) {
    if (tensor.shape[axis] == 1) continue;
    if (rows == 1) down = tensor.strides[axis];
    if (tensor.strides[axis] != rows * down) return std::nullopt;
    rows *= tensor.shape[axis];
  }
  const bool by_rows = across == 1 && down >= columns, by_columns = down == 1 && across >= rows;
  if (rows == 0 || columns == 0 || !(by_rows || by_columns) || std::max(down, across) > INT32_MAX)
    return std::nullopt;
  return Matrix{rows, columns, {Start(tensor), down, across}};
}

// All but C, for plain tensors of one 16-bit type on one device, whose shapes agree.
std::optional<tenon_gemm_desc> DescribeProduct(nb::handle a, nb::handle b, nb::handle bias,
                                               bool transposed) {
  std::optional<Matrix> matrices[3];
  DLTensor first;
  const nb::handle tensors[] = {a, b, bias};
  for (int i = 0; i < (bias.is_none() ? 2 : 3); ++i) {
    const std::optional<DLTensor> view = ViewOf(tensors[i]);
    if (!view) return std::nullopt;
    if (i == 0) first = *view;
    const bool is_alike = view->dtype == first.dtype &&
                          view->device.device_type == first.device.device_type &&
                          view->device.device_id == first.device.device_id;
    if (is_alike && (i == 0 || view->ndim == 3 - i)) matrices[i] = AsMatrix(*view);
    if (!matrices[i] || IsTrue(tensors[i].attr("is_neg"_name)())) return std::nullopt;
  }
  auto &left = matrices[0].value(), &right = matrices[1].value();
  if (transposed) {
    std::swap(right.rows, right.columns);
    std::swap(right.layout.row_stride, right.layout.column_stride);
  }
  const std::optional<Matrix>& added = matrices[2];
  if ((first.dtype != kBf16 && first.dtype != kF16) || left.columns != right.rows ||
      (added && (added->columns != right.columns || added->layout.column_stride != 1))) {
    return std::nullopt;
  }
  return tenon_gemm_desc{.type = first.dtype == kF16 ? TENON_GEMM_F16 : TENON_GEMM_BF16,
                         .m = left.rows,
                         .n = right.columns,
                         .k = left.columns,
                         .a = left.layout,
                         .b = right.layout,
                         .alpha = 1,
                         .bias = added ? added->layout.base : nullptr};
}

nb::object DenseShape(nb::handle a, nb::handle b, nb::handle bias, bool transposed) {
  const std::optional<tenon_gemm_desc> desc = DescribeProduct(a, b, bias, transposed);
  if (!desc) return nb::none();
  const DLTensor view = ViewOf(a).value();
  nb::list shape;
  for (int32_t axis = 0; axis < view.ndim - 1; ++axis) shape.append(view.shape[axis]);
  shape.append(desc->n);
  return shape;
}

void RunDense(nb::handle gemm, nb::handle a, nb::handle b, nb::handle bias, bool transposed,
              nb::handle c, nb::handle allocate, nb::handle stream) {
  tenon_gemm_desc desc = DescribeProduct(a, b, bias, transposed).value();
  desc.c = {Start(ViewOf(c).value()), desc.n, 1};
  const tenon_gemm_workspace workspace = {.allocate = Handle<void*(size_t, void*)>(allocate)};
  auto* const library = Handle<tenon_gemm>(gemm);
  void* const queue = Handle(stream);
  Check(Unlocked([&] { return tenon_gemm_run(library, &desc, &workspace, queue); }));
}

}  // namespace

void BindGemm(nb::module_& module) {
  module.def("dense_shape", DenseShape, "a"_a, "b"_a, "bias"_a.none(), "transposed"_a);
  module.def("run_dense", RunDense, "gemm"_a, "a"_a, "b"_a, "bias"_a.none(), "transposed"_a, "c"_a,
             "allocate"_a, "stream"_a);
}

}  // namespace tenon::python
