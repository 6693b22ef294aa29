# agtsbx itself. From the top of the source: docker build -t agtsbx -f docker/Dockerfile .
# docs/hosts.md has the options that a container needs in order to hold sandboxes.
ARG BASE=debian:bookworm-slim

FROM $BASE AS build
ARG CMAKE_BUILD_TYPE=Release
COPY . /source
RUN /source/scripts/setup build

FROM $BASE
# What sandboxes are to run. agtsbx itself needs git for a stage's patches, and curl for a saga's requests.
ARG PACKAGES=python3
RUN apt-get update -qq \
 && apt-get install -qqy --no-remove --no-install-recommends ca-certificates curl git $PACKAGES \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 1000 --create-home agtsbx \
 && install -d -o agtsbx -g agtsbx /workspace
COPY --from=build /source/build/agtsbx /usr/local/bin/agtsbx
USER 1000:1000
WORKDIR /workspace
ENTRYPOINT ["agtsbx"]
CMD ["--help"]
