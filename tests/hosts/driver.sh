# shellcheck shell=bash
# What scripts/test-in-vm, test-in-container and test-engines share. They run it from the project's top folder.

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
  cp -r --parents tests/hosts tests/support/{helpers.sh,live-task.sh,with-remote.sh,remote.py} apparmor deploy/isolate-jobs.yaml \
    scripts/install-apparmor-profile "$2"
  chmod -R a+rX "$2"
}

# choose_binary [--binary FILE]
choose_binary() {
  # shellcheck disable=SC2034 # The caller uses it.
  case $#:${1:-} in
    0:) binary=$(realpath "$(dirname "$0")/../build/agtsbx") ;;
    2:--binary) binary=$(realpath -m "$2") ;;
    *) die "usage: $(basename "$0") [--binary FILE]" ;;
  esac
}

# Makes the folder $work, and puts a podman on PATH that has storage of its own with the image
# localhost/debian-base. All of it is removed at the end.
start_podman() {
  [ "$(id -u)" = 0 ] || die "run this as root"
  require podman:podman runc:runc mmdebstrap:mmdebstrap
  work=$(mktemp -d) # Podman refuses a long path for its state.
  chmod 755 "$work"
  cgroup=agtsbx-test-${work##*.}
  # crun refuses hybrid cgroups, and the other defaults need a running systemd. A relative cgroup keeps a
  # container within the caller's limits.
  install -D /dev/stdin "$work/bin/podman" <<WRAPPER
#!/bin/bash
[ "\$1" != run ] || set -- run --cgroups=no-conmon --cgroup-parent $cgroup "\${@:2}"
exec $(command -v podman) --root $work/storage --runroot $work/run --tmpdir $work/tmp --runtime runc \\
  --cgroup-manager cgroupfs --events-backend none "\$@"
WRAPPER
  PATH=$work/bin:$PATH
  trap stop_podman EXIT

  local image=build/container/debian-base.tar
  if [ ! -e $image ]; then
    echo "Making $image"
    mkdir -p build/container
    mmdebstrap --quiet --variant=apt --include=jq \
      --dpkgopt='path-exclude=/usr/share/'{doc,info,locale,man}'/*' bookworm "$work/image.tar"
    mv "$work/image.tar" $image
  fi
  podman import --quiet $image localhost/debian-base >/dev/null
}

stop_podman() {
  podman rm --all --force --time 0 >/dev/null || true
  find /sys/fs/cgroup -depth -type d -name "$cgroup" -delete 2>/dev/null || true
  umount --quiet "$work/storage/overlay" || true
  rm -rf --one-file-system "$work"
}
