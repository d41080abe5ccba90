# From the repository's root: docker build -f deploy/Dockerfile -t bundlefarm .
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/source/target \
    cargo build --release --locked --package bundlefarm --no-default-features \
    && cp target/release/bundlefarm /bundlefarm

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 65532 --user-group --create-home --home-dir /var/lib/bundlefarm bundlefarm \
    && install -d -o 65532 -g 65532 /store
COPY --from=build /bundlefarm /usr/local/bin/bundlefarm
ENV BUNDLEFARM_HOME=/var/lib/bundlefarm
# A number, so that Kubernetes can tell that it is not root.
USER 65532:65532
EXPOSE 7450
ENTRYPOINT ["bundlefarm"]
