"""What a load or a launch refuses."""

import re

import pytest
import tenon
from fakes import ADDRESS, CuPyArray, DLPack, ExchangedTensor, Interface, Tensor, log, ptx
from tenon import arrays


@pytest.mark.parametrize(
    ("types", "cause"),
    [
        ("ptr, i32, i32", "args[2].kind says an integer or pointer; k takes a float there"),
        ("ptr, f32, f32", "args[1].kind says a float; k takes an integer or pointer there"),
        ("f64, i32, f32", "args[0].kind says a float"),
        ("ptr, i64, f32", "args[1].size is 8; k takes 4 bytes there"),
        ("ptr, i32", "arg_count is 2; k takes 3"),
    ],
)
def test_declared_types_must_be_the_kernels(gpu, types, cause):
    module = gpu.load(ptx(k=".u64 .ptr .align 4 out, .u32 count, .f32 scale"))
    with pytest.raises(tenon.Error, match=re.escape(cause)):
        module.kernel("k", types)(*[1] * len(types.split()), grid=1, block=1)
    module.kernel("k", "ptr, i32, f32")(1, 1, 1, grid=1, block=1)
    assert log() == ["launch on 0"]


@pytest.mark.parametrize("kind", [Tensor, ExchangedTensor, CuPyArray, Interface, DLPack])
@pytest.mark.parametrize("strides", [(1, 8), (16, 1), (0, 1), (-8, 1)])
def test_an_array_with_other_strides_is_no_plain_pointer(gpu, kind, strides):
    module = gpu.load(ptx(k=".u64 p"))
    with pytest.raises(ValueError, match=r"argument 1 is not contiguous.*strided_ptr"):
        module.kernel("k", "ptr")(kind(strides), grid=1, block=1)
    with pytest.raises(ValueError, match="the array is not contiguous"):
        gpu.tensor_map(kind(strides), (4, 4), element="f32", shape=(8, 8))
    assert log() == []
    module.kernel("k", "ptr")(kind((8, 1)), grid=1, block=1, stream=0)
    module.kernel("k", "strided_ptr")(kind(strides), grid=1, block=1, stream=0)
    assert log() == ["launch on 0"] * 2


@pytest.mark.parametrize(
    ("shape", "strides"), [((1, 8), (99, 1)), ((8, 1), (1, 5)), ((0, 8), (1, 8))]
)
def test_strides_that_reach_no_element_do_not_matter(gpu, shape, strides):
    gpu.load(ptx(k=".u64 p")).kernel("k", "ptr")(Interface(strides, shape=shape), grid=1, block=1)
    assert log()[0] == "launch on 0"


def test_dlpack_gives_the_layout():
    assert arrays.describe(DLPack((16, 1)), None, None) == (ADDRESS, "f32", [8, 8], [64])


@pytest.mark.parametrize(
    ("dtype", "typestr", "element"),
    [
        ("<class 'warp._src.types.float32'>", "<f4", "f32"),
        ("<class 'warp._src.types.bfloat16'>", "<u2", "bf16"),
        ("<class 'warp._src.types.vec2h'>", "<f2", "f16"),
        ("int64", "<i8", "i64"),
        ("uint32", "<u4", "u32"),
        ("complex64", "<c8", "u64"),
        ("float8_e4m3fn", "|V1", "u8"),
    ],
)
def test_a_map_has_its_arrays_element_since_tma_can_add(dtype, typestr, element):
    array = Interface(typestr=typestr)
    array.dtype = dtype
    assert arrays.describe(array, None, None)[1] == element


@pytest.mark.parametrize(
    ("mark", "layout"), [("conj", {"type_code": 5}), ("neg", {"strides": (16, 2)})]
)
def test_a_lazy_view_of_a_tensor_is_refused(gpu, mark, layout):
    kernel = gpu.load(ptx(k=".u64 p")).kernel("k", "strided_ptr")
    with pytest.raises(ValueError, match=f"argument 1 is a lazy view.*resolve_{mark}"):
        kernel(ExchangedTensor(**layout, mark=mark), grid=1, block=1)
    kernel(ExchangedTensor(**layout), grid=1, block=1)
    assert log() == ["launch on 0"]


def test_what_is_not_plain_gpu_memory_is_refused(gpu):
    kernel = gpu.load(ptx(k=".u64 p")).kernel("k", "ptr")
    meta = Tensor()
    meta.is_cuda = False
    for array, cause in [
        (meta, "on no GPU"),
        (ExchangedTensor(device_type=1), "on the CPU"),
        (DLPack(device_type=1), "not a device array"),
        (Interface(mask=Interface()), "has a mask"),
    ]:
        with pytest.raises((TypeError, ValueError), match=cause):
            kernel(array, grid=1, block=1)


def test_a_string_is_ptx_or_its_path(gpu, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("k.ptx", "é my.version2"):
        (tmp_path / name).write_text(ptx(k=""))
        assert gpu.load(name).kernel("k", "").name == "k"
    assert gpu.load(ptx(k="").replace("\n", " ")).kernel("k", "").name == "k"
    with pytest.raises(tenon.Error, match=r"cannot read absent\.ptx: No such file"):
        gpu.load("absent.ptx")
