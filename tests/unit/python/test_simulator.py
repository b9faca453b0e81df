"""Reports, warnings, progress and interrupts."""

import pickle
import signal
import warnings
from pathlib import Path
from types import SimpleNamespace

import pytest
import tenon

SOURCE = Path(__file__).with_name("kernels.cc")
RACE_LINE = 1 + SOURCE.read_text().split("// the race")[0].count("\n")


def test_an_error_carries_its_report(device, module):
    device.set_seed(41)
    with pytest.raises(tenon.Error, match=f"kernels.cc:{RACE_LINE}") as caught:
        module.kernel("race", "ptr, u32")(device.allocate(4), 1, grid=2, block=1)
    report = caught.value.report
    assert (report.is_error, report.kind, report.kernel, report.seed) == (
        True,
        "data race",
        "race",
        41,
    )
    assert [(Path(at.file).name, at.line) for at in report.places] == [(SOURCE.name, RACE_LINE)] * 2
    assert sorted(at.block for at in report.places) == [(0, 0, 0), (1, 0, 0)]
    assert report.text in str(caught.value) and report.places[0].instruction.startswith("st.")
    assert pickle.loads(pickle.dumps(caught.value)).report == report


def test_a_warning_comes_once_at_the_kernels_line(device, module, capfd):
    kernel, out = module.kernel("race", "ptr, u32"), device.allocate(4)
    with warnings.catch_warnings(), pytest.raises(tenon.SimulatorWarning):
        warnings.simplefilter("error")
        kernel(out, 0, grid=2, block=1)
    with pytest.warns(tenon.SimulatorWarning, match="same value") as caught:
        kernel(out, 0, grid=2, block=1)
        kernel(out, 0, grid=2, block=1)
    (warning,) = caught
    assert (Path(warning.filename).name, warning.lineno) == (SOURCE.name, RACE_LINE)
    assert not warning.message.report.is_error and capfd.readouterr().err == ""


@pytest.mark.parametrize("mark", ["conj", "neg"])
def test_a_lazy_view_of_a_tensor_is_refused(module, mark):
    tensor = SimpleNamespace(data_ptr=None, is_cpu=True)
    tensor.is_conj, tensor.is_neg = lambda: mark == "conj", lambda: mark == "neg"
    with pytest.raises(ValueError, match=f"argument 1 is a lazy view.*resolve_{mark}"):
        module.kernel("shape", "ptr")(tensor, grid=1, block=1)


def test_a_progress_function_hears_of_a_long_launch_and_can_stop_it(image):
    def stop(*progress):
        raise LookupError(*progress)

    device = tenon.Simulator(progress=stop)
    with pytest.raises(LookupError, match=r"'long_run', 0, 1"):
        device.load(image).kernel("long_run", "ptr")(device.allocate(256), grid=1, block=32)


def test_a_long_launch_shows_progress_and_an_interrupt_leaves_the_device_working(
    device, module, monkeypatch
):
    class Terminal(list):
        isatty = flush = lambda _: True

        def write(self, text):
            if not self:
                signal.setitimer(signal.ITIMER_REAL, 0.05)
            self.append(text)

    monkeypatch.setattr("sys.stderr", shown := Terminal())
    out, before = device.allocate(256), signal.signal(signal.SIGALRM, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        module.kernel("long_run", "ptr")(out, grid=1, block=32)
    signal.signal(signal.SIGALRM, before)
    assert shown[0].startswith("\rlong_run: 0 of 1 blocks") and "\r\33[K" in shown
    module.kernel("shape", "ptr")(out, grid=5, block=1)
    assert out.read()[0] == 5
