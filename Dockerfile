FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION=dev
RUN --mount=type=cache,target=/root/.cache/go-build \
    GOOS=$TARGETOS GOARCH=$TARGETARCH make build VERSION=$VERSION && mkdir /config

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /src/bin/ /usr/local/bin/
COPY --from=build /config /etc/haru
# A number, so that Kubernetes can tell that it is not root.
USER 65532:65532
ENV HARU_CONFIG_DIR=/etc/haru HARU_HTTP_ADDR=:8080
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s CMD ["haru", "health", "http://127.0.0.1:8080/readyz"]
# The other commands are scheduler and haru.
CMD ["worker"]
