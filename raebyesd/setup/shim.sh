#!/bin/sh
# Written by `raebyes init`. Sends this program's test runs through `raebyes exec`.

# With no shims left on PATH, nothing that starts from here can come back.
raebyes_rest=$PATH: raebyes_path=
while [ -n "$raebyes_rest" ]; do
    raebyes_folder=${raebyes_rest%%:*} raebyes_rest=${raebyes_rest#*:}
    case $raebyes_folder in */.raebyes/shims | */.raebyes/shims/) continue ;; esac
    [ "${raebyes_folder:-.}/@PROGRAM@" -ef "$0" ] || raebyes_path=$raebyes_path:$raebyes_folder
done
raebyes_path=${raebyes_path:-:/dev/null}
PATH=${raebyes_path#:}

case "${*:+ $*} " in @PATTERNS@)
    if [ -z "${RAEBYES_INSIDE-}" ] && command -v raebyes >/dev/null; then
        exec raebyes exec --shim -- @PROGRAM@ "$@"
    fi
esac
exec @PROGRAM@ "$@"
