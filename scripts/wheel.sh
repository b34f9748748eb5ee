#!/usr/bin/env bash
# Checks the wheel as a user would get it: outside the checkout, with the newest dependencies.
# Run it in the development environment: `uv run scripts/wheel.sh`.
set -euo pipefail
cd "$(dirname "$0")/.."
checkout=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

fail() {
    echo "wheel.sh: $1" >&2
    exit 1
}

uv build --quiet --wheel --out-dir "$scratch"
wheel=$(echo "$scratch"/egolog-*.whl)
python -m zipfile --extract "$wheel" "$scratch/unpacked"
while IFS= read -r path; do
    [ -f "$scratch/unpacked/${path#*/}" ] || fail "the wheel lacks $path"
done < <(git ls-files edge trainer hub models)

cd "$scratch"
# OpenCV has wheels from macOS 15 on, and onnxruntime has none for Intel Macs.
for platform in x86_64-pc-windows-msvc aarch64-apple-darwin; do
    for version in 3.11 3.13; do
        echo "egolog[trainer,hub] @ $wheel" |
            MACOSX_DEPLOYMENT_TARGET=15.0 uv pip compile --quiet --only-binary :all: \
                --python-platform "$platform" --python-version "$version" - >/dev/null ||
            fail "trainer and hub have no wheels for Python $version on $platform"
    done
done

python -c '
from pathlib import Path
from egolog_trainer.demo.footage import write_take
from egolog_trainer.demo.take import Take
write_take(Take(0, ["mug"]), Path("mug.mp4"))'

uv venv --quiet --python "$(command -v python)" base
uv pip install --quiet --python base "$wheel"
if uv pip freeze --quiet --python base | grep -E '^(scipy|scikit-learn)=='; then
    fail "the base install holds a library of the trainer"
fi

export EGOLOG_HOME=$scratch/home PYTHONWARNINGS=error::UserWarning
model=$checkout/tests/frozen/0.1.0/model.safetensors
base/bin/egolog info "$model" >/dev/null
base/bin/egolog run "$model" mug.mp4
base/bin/egolog events | grep -E 'object +mug' || fail "the base install did not find the mug"
base/bin/egolog predict "$model" mug.mp4 >/dev/null
for needs in demo:trainer view:hub; do
    said=$(timeout 60 base/bin/egolog "${needs%:*}" 2>&1) || true
    [[ $said == *"${needs#*:} extra"* ]] || fail "a missing extra was not named: $said"
done
echo "The wheel is whole, and its base install runs a model."
