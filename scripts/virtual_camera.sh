#!/usr/bin/env bash
# Runs egolog on the real picamera2 and libcamera, with libcamera's virtual camera for a sensor.
#
#     sudo scripts/virtual_camera.sh FOLDER MODEL
#
# The first run unpacks Debian 13 and egolog's libraries into FOLDER; later runs reuse them.
# Nothing is installed on the host. It needs apt, pip, Debian's archive keys, and root for chroot.
set -euo pipefail

if [ $# -ne 2 ] || [ ! -f "$2" ]; then
    echo "usage: $0 FOLDER MODEL" >&2
    exit 2
fi
if [ "$(id -u)" -ne 0 ]; then
    echo "$0: chroot needs root" >&2
    exit 2
fi
checkout=$(realpath "$(dirname "$0")/..")
folder=$(realpath -m "$1")
model=$(realpath "$2")
root=$folder/root

unpack_debian() {
    local state=$folder/apt name package suite
    mkdir -p "$state"/{lists/partial,cache/archives/partial,none} "$root"/usr/{bin,lib,lib64,sbin}
    touch "$state/status"
    for suite in trixie trixie-backports; do
        echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]" \
            "${DEBIAN_MIRROR:-http://deb.debian.org/debian} $suite main"
    done >"$state/sources.list"
    # Lists and downloads of its own, but the host's proxy settings.
    local apt=(apt-get -qq -o Dir::State::lists="$state/lists" -o Dir::State::status="$state/status"
        -o Dir::Cache="$state/cache" -o Dir::Etc::sourcelist="$state/sources.list"
        -o Dir::Etc::sourceparts="$state/none")
    "${apt[@]}" update
    "${apt[@]}" install --download-only --no-install-recommends python3 python3-prctl tzdata \
        python3-libcamera/trixie-backports libcamera-ipa/trixie-backports
    for name in bin lib lib64 sbin; do
        ln -sfn "usr/$name" "$root/$name"
    done
    for package in "$state"/cache/archives/*.deb; do
        dpkg-deb --fsys-tarfile "$package" | tar -x --keep-directory-symlink -C "$root"
    done
}

install_wheels() {
    local machine requirements
    machine=$(uname -m)
    local pip=(python3 -m pip install --quiet --no-compile --no-warn-conflicts
        --target "$root/site"
        --python-version 3.13 --only-binary=:all: --platform "manylinux_2_28_$machine"
        --platform "manylinux_2_27_$machine" --platform "manylinux2014_$machine")
    rm -rf "$root/site"
    mapfile -t requirements < <(python3 -c 'import sys, tomllib
print(*tomllib.load(sys.stdin.buffer)["project"]["dependencies"], sep="\n")' \
        <"$checkout/pyproject.toml")
    "${pip[@]}" "${requirements[@]}" pillow simplejpeg piexif videodev2
    "${pip[@]}" --no-deps picamera2 # its other requirements are for raw files and displays
}

if [ ! -e "$folder/ready" ]; then
    unpack_debian
    install_wheels
    touch "$folder/ready"
fi

mkdir -p "$root"/{dev,proc,sys,tmp,checkout,usr/share/libcamera/pipeline/virtual}
cp "$model" "$root/model.safetensors"
cat >"$root/usr/share/libcamera/pipeline/virtual/virtual.yaml" <<'END'
%YAML 1.1
---
"Virtual0":
  supported_formats:
  - {width: 1280, height: 720, frame_rates: [15, 15]}
  - {width: 512, height: 288, frame_rates: [15, 15]}
  test_pattern: "bars"
  location: "Front"
  model: "Virtual"
END

# The mounts are private to this command, and vanish with it.
# shellcheck disable=SC2016
exec unshare --mount --propagation private bash -euc '
    for name in dev proc sys; do mount --rbind "/$name" "$1/$name"; done
    mount --bind -o ro "$2" "$1/checkout"
    exec env -i "$(command -v chroot)" "$1" \
        /usr/bin/python3 -B /checkout/scripts/virtual_camera.py /model.safetensors
' - "$root" "$checkout"
