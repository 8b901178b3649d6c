# From the repository's top: docker build -f docs/deploy/Dockerfile .
FROM rust:1-bookworm AS build
COPY . /source
WORKDIR /source
RUN rustup target add wasm32-unknown-unknown && cargo build --release --locked --package crashyard

FROM debian:bookworm-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates openssh-client \
    && rm -rf /var/lib/apt/lists/* && useradd --system crashyard && install -d -o crashyard /data
COPY --from=build /source/target/release/crashyard /usr/local/bin/
USER crashyard
ENV CRASHYARD_DATA=/data CRASHYARD_LISTEN=0.0.0.0:8000
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["crashyard"]
