"""Gives each way in which tenon.torch runs."""

import os
import warnings

import pytest
from built import BUILD
from python_tools import empty_caches, use  # noqa: F401

use("torch", "torch")
# Where conda has the headers and libraries that Inductor compiles with.
os.environ["CPLUS_INCLUDE_PATH"] = str(BUILD / "tools/torch/include")
os.environ["LIBRARY_PATH"] = str(BUILD / "tools/torch/lib")


@pytest.fixture(scope="session")
def simulation():
    import tenon.torch
    import torch

    with tenon.torch.simulate() as simulator:
        yield simulator, tenon.torch.backends.backends.pop(torch.device("cpu"))


@pytest.fixture(params=["simulator", "gpu", "cpu fallback", "gpu fallback"])
def device(request, simulation, monkeypatch):
    """Checks that a test in the simulator ran a kernel there, with no warning."""
    import tenon.torch
    import torch

    on_gpu, (simulator, simulated) = request.param.startswith("gpu"), simulation
    if on_gpu and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    place = torch.device("cuda", 0) if on_gpu else torch.device("cpu")
    if request.param != "gpu":
        backend = simulated if request.param == "simulator" else None
        monkeypatch.setitem(tenon.torch.backends.backends, place, backend)
    torch.manual_seed(1)
    torch.compiler.reset()
    before = simulator.instructions
    with warnings.catch_warnings():
        warnings.simplefilter("error", tenon.SimulatorWarning)
        yield place
    assert (simulator.instructions > before) == (request.param == "simulator")
