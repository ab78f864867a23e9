# Built from the checkout's root; compose.yaml has the options that it must run with.
FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN --mount=type=cache,target=/root/.cache/go-build make build

# Commands see this image's /usr, so add your projects' toolchains to the packages below.
FROM node:24-bookworm-slim
RUN apt-get update \
 && apt-get install -y --no-install-recommends bubblewrap ca-certificates git make \
 && rm -rf /var/lib/apt/lists/* \
 && install -d -o node -g node -m 700 /var/lib/mosaic
COPY --from=build /src/bin/ /src/dev/packaging/keep-daemon /usr/local/bin/
USER node
ENV MOSAIC_HOME=/var/lib/mosaic
RUN mosaic setup
VOLUME /var/lib/mosaic
WORKDIR /checkout
HEALTHCHECK --start-period=1m CMD mosaic daemon status --json | grep -q '"ready":true'
CMD ["keep-daemon"]
