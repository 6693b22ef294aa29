// What agtsbx asks of each kind of `docker`. A script stands in for it; scripts/test-engines runs a real
// Podman.

#include "support/shell.h"

namespace {

/// The mock prints $VERSION and $INFO when it is asked. `asked PATTERN OPTION...` prints the matching
/// arguments of `docker run`.
std::string with_mock_docker(const std::string& script) {
    return R"sh(
        script_at "$T/bin/docker" '#!/bin/sh' 'echo "$1" >>"$T/calls"' 'case $1 in' '--version) echo "$VERSION" ;;' \
          'info) [ -n "$INFO" ] && echo "$INFO" ;;' 'run) printf "%s\n" "$@" >"$T/arguments"; exit 1 ;;' 'esac'
        export PATH=$T/bin:$PATH VERSION='Docker version 28.2.2' INFO='{"NCPU": 4}'
        asked() {
          rm -f "$T/arguments"
          agtsbx --backend docker "${@:2}" -- true 2>"$T/errors"
          [ -e "$T/arguments" ] || cat "$T/errors"
          grep -E -- "$1" "$T/arguments" || echo none
        }
        finding() { agtsbx doctor --json | jq -r ".checks[] | select(.name == \"backend docker\") | $1"; })sh" +
           script;
}

} // namespace

TEST_CASE("a docker that is Podman's wrapper gets Podman's options") {
    EXPECT_OUTPUT(with_mock_docker(R"sh(
        asked 'image-volume|http-proxy'
        VERSION='podman version 5.4.2' asked 'image-volume|http-proxy'
        VERSION='podman version 5.4.2' finding .detail | grep -o Podman
    )sh"),
                  R"(
        none
        --image-volume=ignore
        --http-proxy=false
        Podman)");
}

TEST_CASE("Docker is asked for no more CPU than it can give") {
    EXPECT_OUTPUT(with_mock_docker(R"sh(
        asked ^--cpus --cpu 3.5
        asked ^--cpus --cpu 500
        [ "$(INFO= asked ^--cpus --cpu 500)" = "--cpus=$(nproc)" ] && echo "the host's"
        INFO='{"NCPU": 4, "CpuCfsQuota": false}' asked ^--cpus --cpu 1
    )sh"),
                  R"(
        --cpus=3.5
        --cpus=4
        the host's
        none)");
}

TEST_CASE("under rootless Docker the caller is the container's root") {
    EXPECT_OUTPUT(with_mock_docker(R"sh(
        [ "$(asked ^--user --workspace-mode rw)" = "--user=$(id -u):$(id -g)" ] && echo caller
        INFO='{"SecurityOptions": ["name=seccomp,profile=builtin", "name=rootless"]}'
        asked ^--user --workspace-mode rw
        asked ^--user --workspace-mode none
        finding .detail | grep -o 'rootless Docker'
    )sh"),
                  R"(
        caller
        --user=0:0
        --user=65534:65534
        rootless Docker)");
}

TEST_CASE("Docker's snap is refused with the cure, and Podman is preferred to it") {
    EXPECT_OUTPUT(with_mock_docker(R"sh(
        INFO='{"DockerRootDir": "/var/snap/docker/common/var-lib-docker"}' refused 'as a snap' --backend docker -- true
        mv "$T/bin/docker" "$T/bin/snap"; ln -s snap "$T/bin/docker"
        refused 'as a snap' --backend docker --runtime docker -- true
        cp "$T/bin/snap" "$T/bin/podman"
        asked image-volume
    )sh"),
                  R"(
        refused
        refused
        --image-volume=ignore)");
}

TEST_CASE("doctor names the cure for a Docker that cannot be used") {
    EXPECT_OUTPUT(with_mock_docker(R"sh(
        finding .ok
        INFO='{"DockerRootDir": "/var/snap/docker/common"}' finding '.ok, .cure[:14]'
        for INFO in '' 'not JSON' '[]' '{"ServerErrors": ["permission denied"]}'; do finding .detail; done | grep -c 'does not answer'
        INFO= status agtsbx doctor
    )sh"),
                  R"(
        true
        false
        install podman
        4
        0)");
}

TEST_CASE("docker info is not run where it could start a plugin from the workspace") {
    EXPECT_OUTPUT(with_mock_docker(R"sh(
        DOCKER_CONFIG=$PWD/.docker asked ^run -r low --network none; grep -c info "$T/calls"
        DOCKER_CONFIG=$PWD/.docker finding .ok; grep -c info "$T/calls"
        asked ^run -r low --network none; grep -c info "$T/calls"
    )sh"),
                  R"(
        run
        0
        true
        0
        run
        1)");
}

TEST_CASE("the engine has no detach keys") {
    EXPECT_OUTPUT(with_mock_docker(R"sh(
        VERSION='podman version 5.4.2' asked detach
    )sh"),
                  "--detach-keys=");
}

TEST_CASE("where SELinux enforces, the container gets no label, and no file is relabelled") {
    EXPECT_OUTPUT(with_mock_docker(R"sh(
        export -f asked plan
        cat >"$T/inner" <<'SH'
        mount -t tmpfs none /sys/fs && mkdir /sys/fs/selinux || exit
        for mode in 0 1; do
          printf $mode >/sys/fs/selinux/enforce
          asked 'label|[:,][zZ]$'; plan '.not_held | any(contains("SELinux"))' --backend docker
        done
        SH
        unshare -U --map-current-user --keep-caps --mount bash "$T/inner"
    )sh"),
                  R"(
        none
        false
        --security-opt=label=disable
        true)");
}
