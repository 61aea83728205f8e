# make's SHELL during a check. Arguments: `workspace` or `scratch`, the probe's folder, then the
# Makefile's own shell with its flags and one recipe line.
place=$1
RAEBYES_FOLDER=$2
shift 2

# A Makefile that sets PYTHONPATH, for all recipes or in one, would drop the probe.
case ":${PYTHONPATH-}:" in
*":$RAEBYES_FOLDER:"*) ;;
*) PYTHONPATH=$RAEBYES_FOLDER${PYTHONPATH:+:$PYTHONPATH} ;;
esac
export PYTHONPATH RAEBYES_FOLDER
edits='s/(^|[[:space:];&|(])PYTHONPATH=/&"$RAEBYES_FOLDER":/g'

# A scratch copy shares the workspace's environment, which an install would point at the copy.
if [ "$place" = scratch ]; then
    edits="$edits
s/(pip[0-9.]*|poetry|pdm|pipenv|uv) +(install|sync|venv)/\\1 --help >\\/dev\\/null \\&\\& :/g
s/-m +(venv|virtualenv) /-V >\\/dev\\/null \\&\\& : /g"
fi

left=$#
for word; do
    shift
    left=$((left - 1))
    [ "$left" = 0 ] && word=$(printf '%s\n' "$word" | sed -E "$edits")
    set -- "$@" "$word"
done
exec "$@"
