"""Runs the custom op in a MAX graph: `graph.py gpu`, or `graph.py cpu` to simulate its kernel.

MAX looks for Tenon in the working directory, so first run `tenon mojo package -o .` there.
"""

import argparse
from pathlib import Path

import numpy
from max.driver import CPU, Accelerator, Buffer
from max.dtype import DType
from max.engine import InferenceSession
from max.graph import DeviceRef, Graph, TensorType, ops


def transpose_graph(device: DeviceRef) -> Graph:
    given = TensorType(DType.float32, ["batch", "rows", "columns"], device)
    turned = TensorType(DType.float32, ["batch", "columns", "rows"], device)
    folder = Path(__file__).parent / "ops"
    with Graph("transpose", input_types=[given], custom_extensions=[folder]) as graph:
        graph.output(*ops.custom("tenon_transpose", device, graph.inputs, [turned]))
    return graph


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=["cpu", "gpu"])
    device = Accelerator() if parser.parse_args().device == "gpu" else CPU()
    model = InferenceSession(devices=[device]).load(transpose_graph(DeviceRef.from_device(device)))
    values = numpy.arange(3 * 70 * 44, dtype=numpy.float32).reshape(3, 70, 44)
    (result,) = model.execute(Buffer.from_numpy(values).to(device))
    numpy.testing.assert_array_equal(result.to_numpy(), values.transpose(0, 2, 1))
    print(f"Transposed {values.shape} on the {device.label}")


if __name__ == "__main__":
    main()
