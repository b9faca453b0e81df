"""The README's first screen and the tutorial, with the commands and the output on those pages.

A `sh` block's commands must succeed. In a `console` block a command follows `$ `, and the lines
after it are its output, in which `...` stands for any text.
"""

import ctypes
import doctest
import os
import re
import subprocess
from typing import NamedTuple

import pytest
from built import BUILD, SOURCE

if os.environ.get("TENON_FRONTENDS") != "1":
    pytest.skip("needs ./dev test --frontends", allow_module_level=True)
pytestmark = pytest.mark.skipif(
    BUILD.resolve() != (SOURCE / "build").resolve(), reason="the pages use build/"
)
HAS_GPU = ctypes.CDLL(BUILD / "lib/libtenon_host.so").tenon_device_count() > 0
README = (SOURCE / "README.md").read_text().split("\n## ")[0]
TUTORIAL = (SOURCE / "docs/tutorial.md").read_text()
FIRST_USE = "tenon: precompiling the Mojo package, once\n"


class Step(NamedTuple):
    command: str
    output: str | None
    shell: list[str]  # the earlier commands that set its folder and its environment


def blocks(page, languages):
    return re.findall(rf"^```({languages})\n(.*?)^```", page, re.M | re.S)


def steps(page):
    found, shell = [], []
    for language, text in blocks(page, "sh|console"):
        if language == "sh":
            commands = [(line, None) for line in text.splitlines()]
        else:
            commands = [part.split("\n", 1) for part in re.split(r"^\$ ", text, flags=re.M)[1:]]
        for command, output in commands:
            found.append(Step(command, output, shell))
            if command.startswith(("cd ", "export ")):
                shell = [*shell, command]
    return found


def without_measurements(text):
    return re.sub(r"\d+ (microseconds|GB/s)", r"N \1", re.sub(r"NVIDIA .*", "a GPU", text))


def follow(step):
    done = subprocess.run(
        ["bash", "-ec", "\n".join([*step.shell, step.command])],
        cwd=SOURCE,
        env=os.environ | {"XDG_CACHE_HOME": str(BUILD / "cache")},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=900,
    )
    printed = done.stdout.removeprefix(FIRST_USE)
    if step.output is None:
        assert done.returncode == 0, f"$ {step.command}\n{printed}"
        return
    texts = map(without_measurements, (step.output, printed))
    flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    assert doctest.OutputChecker().check_output(*texts, flags), f"$ {step.command}\n{printed}"


STEPS = steps(README + TUTORIAL)
ON_A_GPU = [step for step in STEPS if "TENON_BACKEND=gpu" in step.command]


@pytest.fixture(scope="module")
def followed():
    for step in STEPS:
        if step not in ON_A_GPU:
            follow(step)
    return [step for step in STEPS if step not in ON_A_GPU]


def test_the_steps_that_need_no_gpu(followed):
    assert any("data race" in (step.output or "") for step in followed)


@pytest.mark.skipif(not HAS_GPU, reason="needs a GPU")
@pytest.mark.parametrize("step", ON_A_GPU, ids=lambda step: step.command)
def test_a_step_on_a_gpu(followed, step):
    follow(step)


def test_another_output_is_noticed():
    follow(Step("echo race at k.mojo:9", "... k.mojo:9\n", []))
    with pytest.raises(AssertionError):
        follow(Step("echo race at k.mojo:10", "... k.mojo:9\n", []))


@pytest.mark.parametrize(
    "page, example", [(README, "reverse"), (TUTORIAL, "pipelined")], ids=["README", "tutorial"]
)
def test_the_code_is_the_examples(page, example):
    source = (SOURCE / f"bindings/mojo/example/{example}.mojo").read_text()
    excerpts = [text for _, text in blocks(page, "mojo")]
    assert excerpts and [text for text in excerpts if text not in source] == []
