# What agtsbx asks of each kind of `docker`. A script stands in for it; scripts/test-engines runs a real Podman.

load ../support/harness

# The mock prints $VERSION and $INFO when it is asked.
mock_docker() {
  script_at "$T/bin/docker" '#!/bin/sh' 'echo "$1" >>"$T/calls"' 'case $1 in' '--version) echo "$VERSION" ;;' \
    'info) [ -n "$INFO" ] && echo "$INFO" ;;' 'run) printf "%s\n" "$@" >"$T/arguments"; exit 1 ;;' 'esac'
  export PATH=$T/bin:$PATH VERSION='Docker version 28.2.2' INFO='{"NCPU": 4}'
}

# asked PATTERN OPTION...: prints the matching arguments of `docker run`.
asked() {
  rm -f "$T/arguments"
  agtsbx --backend docker "${@:2}" -- true 2>"$T/errors"
  [ -e "$T/arguments" ] || cat "$T/errors"
  grep -E -- "$1" "$T/arguments" || echo none
}

finding() { agtsbx doctor --json | jq -r ".checks[] | select(.name == \"backend docker\") | $1"; }

@test "a docker that is Podman's wrapper gets Podman's options" {
  mock_docker
  asked 'image-volume|http-proxy'
  VERSION='podman version 5.4.2' asked 'image-volume|http-proxy'
  VERSION='podman version 5.4.2' finding .detail | grep -o Podman

  expect_output <<'END'
none
--image-volume=ignore
--http-proxy=false
Podman
END
}

@test "Docker is asked for no more CPU than it can give" {
  mock_docker
  asked ^--cpus --cpu 3.5
  asked ^--cpus --cpu 500
  [ "$(INFO='' asked ^--cpus --cpu 500)" = "--cpus=$(nproc)" ] && echo "the host's"
  INFO='{"NCPU": 4, "CpuCfsQuota": false}' asked ^--cpus --cpu 1

  expect_output <<'END'
--cpus=3.5
--cpus=4
the host's
none
END
}

@test "under rootless Docker the caller is the container's root" {
  mock_docker
  [ "$(asked ^--user --workspace-mode rw)" = "--user=$(id -u):$(id -g)" ] && echo caller
  INFO='{"SecurityOptions": ["name=seccomp,profile=builtin", "name=rootless"]}'
  asked ^--user --workspace-mode rw
  asked ^--user --workspace-mode none
  finding .detail | grep -o 'rootless Docker'

  expect_output <<'END'
caller
--user=0:0
--user=65534:65534
rootless Docker
END
}

@test "Docker's snap is refused with the cure, and Podman is preferred to it" {
  mock_docker
  INFO='{"DockerRootDir": "/var/snap/docker/common/var-lib-docker"}' refused 'as a snap' --backend docker -- true
  mv "$T/bin/docker" "$T/bin/snap"
  ln -s snap "$T/bin/docker"
  refused 'as a snap' --backend docker --runtime docker -- true
  cp "$T/bin/snap" "$T/bin/podman"
  asked image-volume

  expect_output <<'END'
refused
refused
--image-volume=ignore
END
}

@test "doctor names the cure for a Docker that cannot be used" {
  mock_docker
  finding .ok
  INFO='{"DockerRootDir": "/var/snap/docker/common"}' finding '.ok, .cure[:14]'
  for INFO in '' 'not JSON' '[]' '{"ServerErrors": ["permission denied"]}'; do finding .detail; done | grep -c 'does not answer'
  INFO='' exit_status agtsbx doctor

  expect_output <<'END'
true
false
install podman
4
0
END
}

@test "docker info is not run where it could start a plugin from the workspace" {
  mock_docker
  DOCKER_CONFIG=$PWD/.docker asked ^run -r low --network none
  grep -c info "$T/calls"
  DOCKER_CONFIG=$PWD/.docker finding .ok
  grep -c info "$T/calls"
  asked ^run -r low --network none
  grep -c info "$T/calls"

  expect_output <<'END'
run
0
true
0
run
1
END
}

@test "the engine has no detach keys" {
  mock_docker
  VERSION='podman version 5.4.2' asked detach

  expect_output <<<'--detach-keys='
}

@test "where SELinux enforces, the container gets no label, and no file is relabelled" {
  mock_docker
  with_selinux() {
    mount -t tmpfs none /sys/fs && mkdir /sys/fs/selinux || exit
    for mode in 0 1; do
      printf %s $mode >/sys/fs/selinux/enforce
      asked 'label|[:,][zZ]$'
      plan '.not_held | any(contains("SELinux"))' --backend docker
    done
  }
  export -f asked plan with_selinux
  unshare -U --map-current-user --keep-caps --mount bash -c with_selinux

  expect_output <<'END'
none
false
--security-opt=label=disable
true
END
}
