# Sends the agent's own test runs through `raebyes exec`, so that the stop hook need not repeat them.
# Claude Code sources this before each command, in bash or zsh, with the project's root as $1.
#
# These are functions because the client matches permission rules against the command line: a hook that
# rewrote the line would slip past the person's deny rules and miss their allow rules.

function _raebyes_environment {
    local ignored='PWD|OLDPWD|SHLVL|_|PATH|PS1|VIRTUAL_ENV|VIRTUAL_ENV_PROMPT'
    command env | command grep -Ev "^($ignored)=" | command sort
}

# The daemon runs a check in its own environment, so a line that set up another one must run as written.
function _raebyes_same_setting {
    case $(pwd -P)/ in "$_raebyes_root"/*) ;; *) return 1 ;; esac
    [ "$PATH" = "$_raebyes_path" ] || [ "${PATH%%:*}" -ef "$_raebyes_root/.venv/bin" ] || return 1
    [ "$(_raebyes_environment)" = "$_raebyes_before" ]
}

function _raebyes_run {
    local words=" $* "
    case ${words#" $1"} in
        " -m pytest "* | " -m unittest "* | " run pytest "* | " run python -m "* | " test "*) ;;
        *) case $words in
            " npm run test "* | " pnpm run test "* | " yarn run test "* | " node --test "*) ;;
            " npx vitest "* | " npx jest "* | " npx mocha "* | " pnpm vitest "* | " pnpm jest "*) ;;
            *) case $1 in *pytest) ;; *) command "$@"; return ;; esac ;;
        esac ;;
    esac
    if _raebyes_same_setting && command -v raebyes >/dev/null; then
        command raebyes exec -- "$@"
    else
        command "$@"
    fi
}

# Only a line that names a test run gets a function, and the person's own function is left in place.
function _raebyes_route {
    local program=$1 arguments
    shift
    for arguments in "$@"; do
        case $_raebyes_line in *"$program$arguments"*)
            typeset -f "$program" >/dev/null && return
            : "${_raebyes_before:=$(_raebyes_environment)}"
            eval "function $program { _raebyes_run $program \"\$@\"; }"
            return
        esac
    done
}

_raebyes_root=$1
_raebyes_path=$PATH
_raebyes_line=${BASH_EXECUTION_STRING:-${ZSH_EXECUTION_STRING:-}}
# These can tell a function from a program: by its path, or by the process that a signal reaches.
case $_raebyes_line in *"command -v "* | *"which "* | *"type "* | *"hash "* | *"kill "*) _raebyes_line= ;; esac
for _raebyes_folder in "" .venv/bin/ ./.venv/bin/; do
    _raebyes_route "${_raebyes_folder}pytest" ""
    _raebyes_route "${_raebyes_folder}python" " -m pytest" " -m unittest"
    _raebyes_route "${_raebyes_folder}python3" " -m pytest" " -m unittest"
done
_raebyes_route uv " run pytest" " run python -m pytest" " run python -m unittest"
_raebyes_route poetry " run pytest" " run python -m pytest" " run python -m unittest"
_raebyes_route make " test"
_raebyes_route go " test"
_raebyes_route cargo " test"
_raebyes_route node " --test"
_raebyes_route npm " test" " run test"
_raebyes_route yarn " test" " run test"
_raebyes_route pnpm " test" " run test" " vitest" " jest"
_raebyes_route npx " vitest" " jest" " mocha"
:
