"""The Mojo compiler, and `tenon mojo` on it. The tests share one precompiled package."""

import os

from built import BUILD, SOURCE, TENON, attempt, run
from frontend import MODULES, toolchain

TOOLS = toolchain("mojo") / "bin"
EXAMPLES = SOURCE / "bindings/mojo/example"
os.environ["PATH"] = f"{TOOLS}:{os.environ['PATH']}"
os.environ["XDG_CACHE_HOME"] = str(BUILD / "cache")
# Tests send nothing to Modular.
os.environ |= {"MODULAR_CRASH_REPORTING_ENABLED": "false", "MODULAR_TELEMETRY_ENABLED": "false"}


def tenon_mojo(*words, **options):
    return attempt(TENON, "mojo", *words, **options)


def write_package(folder):
    run(TENON, "mojo", "package", "-o", folder)
    return folder


def build_program(source, *options):
    """Writes build/frontends/mojo_<name>, to be run on a GPU too."""
    MODULES.mkdir(exist_ok=True)
    program = MODULES / f"mojo_{source.stem}"
    run(TENON, "mojo", "build", "--fatal-warnings", *options, source, "-o", program)
    return program


def run_on(backend, program, *arguments):
    """Gives its output. A warning of the simulator's fails it."""
    done = attempt(program, *arguments, env=os.environ | {"TENON_BACKEND": backend})
    assert done.returncode == 0 and not done.stderr, done.stdout + done.stderr
    return done.stdout
