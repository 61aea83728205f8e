#!/bin/sh
# `node` during a check. A script that sets NODE_OPTIONS would drop the preload, and this puts it back.
shims=${0%/*}
preload="--require \"${shims%/*}/preload.cjs\""
case ${NODE_OPTIONS-} in
*"$preload"*) ;;
*) export NODE_OPTIONS="$preload ${NODE_OPTIONS-}" ;;
esac

# Node reads these before any preload runs.
case " $* " in
*" --test "*)
    for word; do
        shift
        case $word in
        --watch | --test-update-snapshots) ;;
        *) set -- "$@" "$word" ;;
        esac
    done
    ;;
esac

others=:$PATH:
while :; do
    case $others in
    *":$shims:"*) others=${others%%":$shims:"*}:${others#*":$shims:"} ;;
    *) break ;;
    esac
done
others=${others#:}
node=$(PATH=${others%:} command -v node) || { echo 'node: command not found' >&2; exit 127; }
exec "$node" "$@"
