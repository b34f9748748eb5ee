#!/usr/bin/env bash
# Checks that the base install logs the same events on x86-64 and on an emulated Cortex-A53, the
# core of the Pi Zero 2 W. Needs x86-64 Debian 12 with python3-venv, and uv. It installs nothing
# outside WORKDIR and registers no binfmt handler.
set -euo pipefail

fail() {
    echo "aarch64.sh: $1" >&2
    exit 1
}

[ $# -eq 3 ] || fail "usage: scripts/aarch64.sh WORKDIR MODEL VIDEO"
[ "$(dpkg --print-architecture)" = amd64 ] || fail "this needs Debian on x86-64"
for file in "$2" "$3"; do
    [ -f "$file" ] || fail "$file: no such file"
done
mkdir -p "$1"
[ -z "$(ls -A "$1")" ] || fail "$1: not empty; name a new folder"

clone=$(realpath "$(dirname "$0")/..")
work=$(realpath "$1")
model=$(realpath "$2")
video=$(realpath "$3")
root=$work/arm64
cd "$work"

# The machine's own sources, with lists and a cache of our own, and nothing counted as installed.
arm_apt() {
    apt-get -qq -o Dir::State="$work/apt" -o Dir::State::status="$work/apt/status" \
        -o Dir::Cache="$work/apt" -o APT::Sandbox::User="$(id -un)" \
        -o APT::Architecture=arm64 -o APT::Architectures=arm64,amd64 "$@"
}

unpack_system() {
    mkdir -p apt/lists/partial apt/archives/partial "$root/proc"
    touch apt/status
    arm_apt update
    arm_apt install --download-only --no-install-recommends python3 libstdc++6 zlib1g
    for package in apt/archives/*.deb; do
        dpkg -x "$package" "$root"
    done
    arm_apt download qemu-user-static:amd64
    dpkg -x qemu-user-static_*.deb qemu

    # Shown the host's file, onnxruntime crashes and numba compiles for a generic core.
    for ((core = 0; core < $(nproc --all); core++)); do
        printf '%s\t: %s\n' processor "$core" Features "fp asimd evtstrm crc32 cpuid" \
            "CPU implementer" 0x41 "CPU architecture" 8 "CPU variant" 0x0 "CPU part" 0xd03 \
            "CPU revision" 4
        echo
    done >"$root/proc/cpuinfo"
}

install_packages() {
    /usr/bin/python3 -m venv x86
    uv export --quiet --project "$clone" --frozen --no-dev --no-emit-project >locked.txt
    x86/bin/pip install --quiet --only-binary :all: -r locked.txt
    x86/bin/pip install --quiet --no-deps "$clone"
    x86/bin/pip install --quiet --only-binary :all: -r locked.txt --target site \
        --platform manylinux_2_28_aarch64 --platform manylinux_2_27_aarch64 \
        --platform manylinux2014_aarch64
    x86/bin/pip install --quiet --no-deps "$clone" --target site --upgrade
}

x86_python() {
    EGOLOG_HOME=$work/x86-home x86/bin/python -I "$@"
}

arm_python() {
    EGOLOG_HOME=$work/arm-home qemu/usr/bin/qemu-aarch64-static -cpu cortex-a53 -L "$root" \
        -E PYTHONHOME="$root/usr" -E PYTHONPATH="$work/site" "$root/usr/bin/python3" -s "$@"
}

echo "Installing for both processors" >&2
unpack_system
install_packages

target=$(arm_python -c "import llvmlite.binding as llvm; print(llvm.get_host_cpu_name())")
[ "$target" = cortex-a53 ] || fail "numba would compile for $target, not for cortex-a53"

for side in x86 arm; do
    echo "Running on $side" >&2
    "${side}_python" -m egolog run "$model" "$video" >&2
    "${side}_python" -m egolog events --format jsonl >"$side.jsonl"
done
x86_python "$clone/scripts/same_events.py" x86.jsonl arm.jsonl
