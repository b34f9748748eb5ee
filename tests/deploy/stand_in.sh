#!/usr/bin/env bash
# Plays, under the name it is called by, each program that needs a Pi, root or a network.
# It notes the call, and fails if the call matches the pattern in $FAIL.
name=${0##*/}
call="$name $*"
echo "$call" >>"$STATE/calls"
if [[ -n ${FAIL:-} && $call =~ $FAIL ]]; then
    exit 1
fi

copy_to() {
    mkdir -p "${1%/*}"
    cp "$0" "$1"
}

case $call in
    "dpkg --print-architecture") echo "${ARCHITECTURE:-arm64}" ;;
    "id -u") echo "${CALLER_ID:-0}" ;;
    "id -un") echo "${LOGIN:-root}" ;;
    id*) exec /usr/bin/id "$@" ;;
    runuser*) LOGIN=$2 exec "${@:4}" ;;
    "python3 -m venv"*) copy_to "${*: -1}/bin/python" ;;
    "python -m pip"*" uv") copy_to "${*: -2:1}/bin/uv" ;;
    "python -m pip"*) copy_to "${0%/*}/egolog" ;;
    egolog*) echo "${LOGIN:-root}|${NUMBA_CACHE_DIR:-}|$0|$#|$*" | tee -a "$STATE/runs" ;;
    "systemctl enable"*) touch "$STATE/enabled/$2" ;;
    "systemctl disable"*) rm -f "$STATE/enabled/${*: -1}" ;;
    "systemctl is-enabled"*) [ -e "$STATE/enabled/$2" ] && echo enabled ;;
esac
