# shellcheck shell=bash
# How ./dev gets its tools. Debian 12 has the compilers as packages. Any other Linux, and
# `./dev package`, take them from conda-forge. Everything else goes into build/tools.

tools=$PWD/build/tools
export CUDA_HOME=$tools/cuda/toolkit
export PATH=$tools/test/bin:$CUDA_HOME/bin:$PATH

use_conda() {
  TENON_CONDA=1
  PATH=$tools/test/bin:$tools/conda/bin:$PATH
}

if [[ ${TENON_CONDA:-} == 1 ]] || ! grep -qsx 'PRETTY_NAME="Debian GNU/Linux 12 .*' /etc/os-release; then
  use_conda
fi
on_conda() { [[ ${TENON_CONDA:-} == 1 ]]; }

# install_packages DEBIAN_PACKAGE...: .ci/conda.txt has all that they bring.
install_packages() {
  if on_conda; then
    install_conda conda .ci/conda.txt
    ln -sf run-clang-tidy "$tools/conda/bin/run-clang-tidy-22"
    return
  fi
  local missing=() package sudo=()
  for package in "$@"; do
    [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || sudo=(sudo)
  echo "Installing ${missing[*]}"
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# install_python NAME REQUIREMENTS [RECEIPT]: a virtual environment in build/tools/NAME.
install_python() {
  local receipt=$tools/$1/${3:-installed.txt}
  cmp -s "$2" "$receipt" && return
  install_packages python3 python3-venv
  echo "Installing $2"
  [[ -x $tools/$1/bin/pip ]] || python3 -m venv "$tools/$1"
  "$tools/$1/bin/pip" install -q --disable-pip-version-check -r "$2"
  cp "$2" "$receipt"
}

# create_conda NAME ARGUMENT...: a conda-forge environment in build/tools/NAME.
create_conda() {
  command -v micromamba >/dev/null || { echo "dev: installing $1 needs micromamba on the path" >&2; exit 1; }
  echo "Installing $1 from conda-forge"
  micromamba create -y -p "$tools/$1" --override-channels -c conda-forge "${@:2}" >/dev/null
}

# install_conda NAME PACKAGES
install_conda() {
  cmp -s "$2" "$tools/$1/installed.txt" && return
  create_conda "$1" -f "$2"
  cp "$2" "$tools/$1/installed.txt"
}

# install_toolkit REQUIREMENTS: NVIDIA's packages, with the names that its installer would add.
install_toolkit() {
  install_python cuda "$1" "${1##*/}"
  (cd "$tools/cuda" && ln -sfn lib/python3*/site-packages/nvidia/cu13 toolkit)
  ln -sfn lib "$CUDA_HOME/lib64"
  ln -sfn ../lib "$CUDA_HOME/nvvm/lib64"
  local library
  for library in "$CUDA_HOME"/lib/*.so.*; do
    ln -sfn "${library##*/}" "${library%.so.*}.so"
  done
}

install_build_tools() {
  install_packages cmake ninja-build g++ clang-22 lld-22 llvm-22-dev libclang-rt-22-dev \
    libabsl-dev libgtest-dev libgmock-dev zstd libzstd-dev zlib1g-dev libxml2-dev python3-dev
  install_toolkit .ci/cuda.txt
  install_python nanobind bindings/python/requirements.txt
}

# The older LLVMs that must read Tenon's bitcode, under Debian's names.
install_older_llvms() {
  local version program
  for version in 14 15 16 19; do
    [[ -e $tools/test/bin/opt-$version ]] && continue
    create_conda "llvm-$version" "llvm-tools=$version"
    for program in llvm-link llvm-dis opt; do
      ln -sf "$tools/llvm-$version/bin/$program" "$tools/test/bin/$program-$version"
    done
  done
  [[ -e $tools/test/bin/clang-14 ]] && return
  create_conda clang-14 clang-14
  ln -sf "$tools/clang-14/bin/clang-14" "$tools/test/bin"
}

install_test_tools() {
  install_packages clang-14 llvm-14 llvm-15 llvm-16 llvm-19 pkg-config git
  install_python test tests/requirements.txt
  # The wheels of cuobjdump and nvdisasm put them beside the Python packages.
  ln -sf "$tools"/test/lib/python3*/site-packages/nvidia/cu13/bin/* "$tools/test/bin"
  if on_conda; then install_older_llvms; fi
}

install_frontends() {
  local pins
  for pins in tests/frontends/*/{requirements,frozen,conda}.txt; do
    case $pins in
      *'*'*) ;;
      */requirements.txt) install_python "$(basename "${pins%/*}")" "$pins" ;;
      */frozen.txt) PIP_NO_DEPS=1 PIP_COMPILE=0 install_python "$(basename "${pins%/*}")" "$pins" ;;
      *) install_conda "$(basename "${pins%/*}")" "$pins" ;;
    esac
  done
}
