#!/bin/bash
# Keeps a shell between commands. live/context_protocol.h has the format of what it reads and writes.
# Its names start with two underscores, because the commands share them.
# shellcheck disable=SC2016,SC2089,SC2090,SC2154 # Traps expand their text later, and `read` sets variables by name.

__agtsbx_input=$1
shift
exec {__agtsbx_output}>&1 {__agtsbx_errors}>&2
__agtsbx_token=
BASH_ARGV0=bash

__agtsbx_read() { IFS= builtin read -r -d '' -u "$__agtsbx_input" "$1" || builtin exit 0; }

# Reports the last command, and takes the next. `set -x` must not show any of it.
__agtsbx_next() {
  builtin local __agtsbx_status=$? __agtsbx_folder __agtsbx_variable
  [[ ${__agtsbx_is_busy-} != interrupted ]] || builtin shopt -u extdebug
  __agtsbx_is_busy=
  while :; do
    if [[ $__agtsbx_token ]]; then
      builtin printf '\0%s%d\n' "$__agtsbx_token" "$__agtsbx_status" >&"$__agtsbx_output"
      builtin printf '\0%s\n' "$__agtsbx_token" >&"$__agtsbx_errors"
    fi
    __agtsbx_read __agtsbx_token
    __agtsbx_read __agtsbx_code
    __agtsbx_read __agtsbx_folder
    __agtsbx_read __agtsbx_joins
    while __agtsbx_read __agtsbx_variable && [[ $__agtsbx_variable ]]; do
      builtin export "${__agtsbx_variable?}"
    done
    if [[ ! $__agtsbx_folder ]] || builtin cd -- "$__agtsbx_folder" 2>&"$__agtsbx_errors"; then
      break
    fi
    __agtsbx_status=125
  done
  __agtsbx_is_busy=yes
}

# Bash cannot abandon a command. So after an interrupt each further step is skipped, which extdebug allows, and returns
# from a function or from the command, which is sourced for that purpose.
__agtsbx_unwind='if ((${#BASH_SOURCE[@]} > 1)); then return 2; else trap - DEBUG; fi'
trap 'if [[ $__agtsbx_is_busy ]]; then __agtsbx_is_busy=interrupted; shopt -s extdebug; trap -- "$__agtsbx_unwind" DEBUG; fi' INT

# The outer loop is where a command's own `break` ends up.
while :; do
  while { __agtsbx_next; } 2>/dev/null; do
    if { [[ $__agtsbx_joins ]]; } 2>/dev/null; then
      builtin source /dev/fd/59 59<<<"$__agtsbx_code" 2>&1
    else
      builtin source /dev/fd/59 59<<<"$__agtsbx_code"
    fi
  done
done
