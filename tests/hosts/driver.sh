# shellcheck shell=bash
# What scripts/test-in-vm and scripts/test-in-container share. They run it from the project's top folder.

PATH=$PATH:/usr/sbin:/sbin

die() { echo "$(basename "$0"): $*" >&2; exit 2; }

# require PROGRAM:PACKAGE...
require() {
  local pair
  for pair; do
    command -v "${pair%:*}" >/dev/null || die "${pair%:*} is missing; install the package ${pair#*:}"
  done
}

# stage BINARY FOLDER: what the other host needs. It is copied, so that a rebuild does not disturb the checks
# and a plain user can read it wherever the project is kept.
stage() {
  [[ -f $1 && -x $1 ]] || die "$1 is not a program; build it with scripts/setup"
  install -D -m 755 "$1" "$2/bin/agtsbx"
  cp -r --parents tests/hosts tests/support/helpers.sh apparmor scripts/install-apparmor-profile "$2"
  chmod -R a+rX "$2"
}
