"""What the host says of a kernel's fault, and does while a kernel hangs."""

import signal
import threading

import fakes
import pytest
import tenon


def test_a_fault_names_the_last_kernels_and_the_ways_to_its_cause(gpu):
    module = gpu.load(fakes.ptx(a="", b="", c="", d="", e=""))
    for name in "abcdecc":
        module.kernel(name, "")(grid=1, block=1)
    fakes.driver.fake_fault_once()
    with pytest.raises(tenon.Error, match="latest first: c, e, d, b\n.*--checked.*simulator"):
        gpu.synchronize()


@pytest.mark.parametrize("wait", [lambda gpu, _: gpu.synchronize(), lambda _, data: data.read()])
def test_an_interrupt_ends_a_wait_and_frees_queue_behind_it(gpu, wait):
    buffer, other = gpu.allocate(16), gpu.allocate(16)
    fakes.driver.fake_hang(1)
    threading.Timer(0.1, signal.pthread_kill, (threading.get_ident(), signal.SIGINT)).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            wait(gpu, buffer)
        del other
        assert "free" not in fakes.log()
    finally:
        fakes.driver.fake_hang(0)
    gpu.synchronize()
    assert fakes.log() == ["host waits for all", "free", "host waits for all"]
