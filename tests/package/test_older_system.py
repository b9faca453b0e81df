"""What `./dev package` made does the demo's job in a root that has nothing but glibc 2.28."""

import re
import shutil

import pytest
from built import BUILD, CLANG, INCLUDE, SOURCE, attempt, run

DIST = BUILD / "dist"
PRIVATE_MOUNTS = ["unshare", "--map-root-user", "--mount"]
ENTER = """for folder in proc dev; do mount --rbind /$folder "$0/$folder"; done
exec "$(command -v env)" -i PATH=/usr/sbin:/sbin HOME=/home chroot "$0" "$@" """
RING = ["--grid=8", "--cluster=4", "--block=32", "--shared-bytes=4", "zeros:u32:8,print"]
USE = """
import tenon
assert tenon.Simulator().upload(b"abc").read() == b"abc"
assert b".entry ring" in tenon.link("/ring.bc", arch="sm_90a")
assert len(tenon.manifest("sm_90a")) > 1000
assert tenon.bitcode_path("sm_90a", "wgmma").read_bytes().startswith(b"BC")
"""
# It needs libdevice.
SINE = """
declare float @sinf(float)
define ptx_kernel void @sine(ptr %x) {
  %angle = load float, ptr %x
  %sine = call float @sinf(float %angle)
  store float %sine, ptr %x
  ret void
}"""

pytestmark = [
    pytest.mark.skipif(not DIST.is_dir(), reason="needs ./dev package"),
    pytest.mark.skipif(attempt(*PRIVATE_MOUNTS, "true").returncode, reason="unshare is refused"),
]


class Root:
    def __init__(self, folder):
        self.folder = folder
        (sysroot,) = BUILD.glob("tools/conda/*-conda-linux-gnu/sysroot")
        shutil.copytree(sysroot / "lib64", folder / "lib64", symlinks=True)
        assert (folder / "lib64/libc-2.28.so").is_file()
        for name in ("proc", "dev", "tmp", "home"):
            (folder / name).mkdir()
        run(*CLANG, f"-I{INCLUDE}", SOURCE / "bindings/c/example/ring.cc", "-o", folder / "ring.bc")

    def command(self, *command):
        return [*PRIVATE_MOUNTS, "sh", "-ec", ENTER, self.folder, *command]

    def run(self, *command):
        return run(*self.command(*command))

    def assert_does_the_demo(self, *tenon):
        self.run(*tenon, "emit", "--arch=sm_90a", "--library=core", "-o", "/tenon.bc")
        assert b"tenon_cluster_sync" in (self.folder / "tenon.bc").read_bytes()
        self.run(*tenon, "link", "/ring.bc", "--arch=sm_90a", "-o", "/ring.ptx")
        assert re.search(
            r"3\W+0\W+1\W+2\W+7\W+4\W+5\W+6", self.run(*tenon, "run", "/ring.ptx", *RING)
        )

        done = attempt(*self.command(*tenon, "link", "/ring.bc", "--arch=sm_90a", "-o", "/k.cubin"))
        assert done.returncode == 1 and "a cubin needs the CUDA Toolkit" in done.stderr


def assert_has_licenses(installation):
    licenses = installation / "share/doc/tenon/licenses"
    assert "Redistribution" in (licenses / "zstd-static/LICENSE").read_text()
    assert "MIT License" in (licenses / "nanobind/robin_map").read_text()


@pytest.fixture
def root(tmp_path):
    yield Root(tmp_path)
    shutil.rmtree(tmp_path)


def test_the_archive(root):
    (archive,) = DIST.glob("*.tar.gz")
    (root.folder / "tenon").mkdir()
    run("tar", "xf", archive, "-C", root.folder / "tenon", "--strip-components=1")
    root.assert_does_the_demo("/tenon/bin/tenon")
    assert_has_licenses(root.folder / "tenon")
    conform = ["/tenon/bin/tenon-conform", "--backend=sim", "--filter=cluster.*"]
    assert re.search(r"total +[1-9]\d* +0 +0", root.run(*conform))
    assert root.run("/tenon/bin/tenon-bench", "--version").startswith("tenon-bench")


@pytest.mark.parametrize("version", ["3.11", "3.13"])
def test_the_wheel(root, version):
    (wheel,) = DIST.glob("*-manylinux_2_28_*.whl")
    prefix = root.folder / "python"
    conda = ["--override-channels", "-c", "conda-forge", f"python={version}", "pip"]
    run("micromamba", "create", "-q", "-y", "-p", prefix, *conda)
    install = [prefix / "bin/python", "-m", "pip", "install", "-q"]
    run(*install, wheel)
    package = prefix / f"lib/python{version}/site-packages/tenon"
    assert sum(file.stat().st_size for file in package.rglob("*")) < 100e6
    assert_has_licenses(package)

    python = "/python/bin/python"
    root.assert_does_the_demo(python, "-m", "tenon")
    root.run(python, "-c", USE)

    if version == "3.11":
        run(*install, f"{wheel}[cuda]")
        root.run(python, "-m", "tenon", "link", "/ring.bc", "--arch=sm_90a", "-o", "/k.cubin")
        assert ".text.ring" in run("readelf", "-S", root.folder / "k.cubin")
        for library in ("libstdc++.so.6", "libgcc_s.so.1"):  # NVRTC's needs, which any system has
            shutil.copy(BUILD / "tools/conda/lib" / library, root.folder / "lib64")
        root.run(python, "-c", "import tenon; tenon.ltoir_path('sm_90a', 'atomics')")
        (root.folder / "sine.ll").write_text(SINE)
        sine = root.run(python, "-m", "tenon", "run", "/sine.ll", "--block=1", "1:f32:1,print")
        assert "0.84147" in sine
