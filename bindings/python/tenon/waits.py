"""Waits for a GPU that Ctrl-C can end.

The driver's waits take no notice of signals. So the main thread has another make the call, and
waits for that one. An interrupted call goes on, and later ones queue behind it.
"""

import _thread
import threading
from collections.abc import Callable


class _Call:
    def __init__(self, function: Callable[[], object], after: "_Call | None") -> None:
        self.error: BaseException | None = None
        self.running = threading.Lock()
        self.running.acquire()
        # A finalizer may come here from anywhere, so this takes none of `threading`'s own locks.
        _thread.start_new_thread(self._run, (function, after))

    def _run(self, function: Callable[[], object], after: "_Call | None") -> None:
        try:
            if after:
                after.join()
            function()
        except BaseException as error:
            self.error = error
        finally:
            self.running.release()

    def join(self) -> None:
        with self.running:
            pass


_abandoned: _Call | None = None


def _unfinished() -> _Call | None:
    return _abandoned if _abandoned and _abandoned.running.locked() else None


def _on_main_thread() -> bool:
    """Only that thread gets signals. Once it has ended, no new one may start."""
    main = threading.main_thread()
    return threading.get_ident() == main.ident and main.is_alive()


def wait(function: Callable[[], object]) -> None:
    """Calls a function that may wait for the GPU. It must hold whatever memory it uses."""
    global _abandoned
    if not _on_main_thread():
        function()
        return
    call = _Call(function, _unfinished())
    try:
        call.join()
    except BaseException:
        _abandoned = call
        raise
    if call.error:
        error, call.error = call.error, None
        raise error


def release(function: Callable[[], object]) -> None:
    """Freeing waits for the GPU too, and must not hold up the handling of an interrupt."""
    global _abandoned
    if not (earlier := _unfinished()):
        wait(function)
    elif threading.main_thread().is_alive():
        _abandoned = _Call(function, earlier)
