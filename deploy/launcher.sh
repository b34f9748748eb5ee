#!/bin/sh
# The `egolog` command on a wearable, as filled in by install.sh.
wearer="@USER@"

if [ "$(id -un)" = "$wearer" ]; then
    export NUMBA_CACHE_DIR="@CACHE@"
elif [ -z "${EGOLOG_HOME:-}" ]; then
    # Root would get in, and leave files that the service cannot open.
    echo "egolog: this device belongs to $wearer; run egolog from that login, without sudo" >&2
    exit 1
fi
exec "@RELEASE@/bin/egolog" "$@"
