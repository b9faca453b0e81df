"""The installed bitcode, LTO-IR, headers and manifest."""

import functools
import hashlib
import json
import os
import re
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from .errors import Error, Status
from .prefix import PREFIX

_SHARE = Path(PREFIX, "share", "tenon")
_PROGRAM = Path(PREFIX, "bin", "tenon")
_made: dict[tuple[str, str | None, bool], Path] = {}


def _folder(arch: str) -> Path:
    match = re.fullmatch(r"(?:sm|compute)?_?(\d+[af]?)", arch.lower())
    if match and (folder := _SHARE / f"sm_{match[1]}").is_dir():
        return folder
    targets = sorted((path.name for path in _SHARE.glob("sm_*")), key=_sm_then_name)
    raise Error(f"unknown target {arch!r}; the targets are {', '.join(targets)}")


def _sm_then_name(target: str) -> tuple[int, str]:
    return int(target.strip("sm_af")), target


def target_of(sm: int) -> str:
    """The target with all that a GPU has: 90 gives sm_90a."""
    return _folder(f"{sm}a" if sm >= 90 else str(sm)).name


def include_dir() -> Path:
    """The folder for a C or CUDA compiler's `-I`."""
    return Path(PREFIX, "include")


def _run(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        if " has no library " in done.stderr:
            raise Error(done.stderr.strip().removeprefix("tenon: error: "), Status.NOT_FOUND)
        raise Error(done.stderr.strip())
    return done.stdout


def bitcode_path(arch: str, library: str | None = None, *, checked: bool = False) -> Path:
    """The target's bitcode: every function, or one library such as "core".

    What is not installed is made once, in the user's cache folder.
    """
    folder = _folder(arch)
    installed = folder / ("tenon.bc" if library is None else f"tenon-{library}.bc")
    if not checked and installed.is_file():
        return installed
    key = folder.name, library, checked
    if key not in _made or not _made[key].is_file():
        options = [f"--library={library}"] if library is not None else []
        options += ["--checked"] if checked else []
        _made[key] = Path(_run(_PROGRAM, "path", f"--arch={folder.name}", *options)[:-1])
    return _made[key]


@functools.cache
def fingerprint() -> str:
    """Changes with the installation. It belongs in the key of whatever is cached from it."""
    library = Path(PREFIX, "lib", "libtenon_link.so")
    status = library.stat()
    return f"{library}:{status.st_size}:{status.st_mtime_ns}"


def ltoir_path(
    arch: str,
    library: str | None = None,
    *,
    symbols: Iterable[str] = (),
    checked: bool = False,
    cuda_path: str | os.PathLike[str] | None = None,
) -> Path:
    """LTO-IR for nvJitLink, of a library, of the named functions, or else of "core".

    That of "core" is installed. NVRTC compiles any other once, into the user's cache folder.
    """
    folder = _folder(arch)
    selection = [f"--symbol={symbol}" for symbol in sorted(set(symbols))]
    library = library or (None if selection else "core")
    if not selection and library == "core" and not checked:
        return folder / "tenon-core.ltoir"
    command = [str(_PROGRAM), "emit", f"--arch={folder.name}", *selection]
    command += [f"--library={library}"] if library else []
    command += ["--checked"] if checked else []
    command += [f"--cuda-path={os.fspath(cuda_path)}"] if cuda_path else []
    key = hashlib.sha256(repr([fingerprint(), command]).encode()).hexdigest()
    path = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "tenon", f"{key}.ltoir")
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        _run(*command, "-o", path)
    return path


def manifest(arch: str) -> list[dict[str, Any]]:
    """The target's functions, as `tenon list --json` gives them."""
    file = _folder(arch) / "manifest.json"
    command = _PROGRAM, "list", "--json", f"--arch={file.parent.name}"
    functions: list[dict[str, Any]] = json.loads(
        file.read_bytes() if file.is_file() else _run(*command)
    )
    return functions


def constants() -> dict[str, int]:
    """The ABI's `TENON_...` constants, which are the same on every target."""
    records = json.loads((_folder("sm_80") / "constants.json").read_bytes())
    return {record["name"]: record["value"] for record in records}
