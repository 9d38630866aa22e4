# Build from the repository's root: docker build -f deploy/Dockerfile -t connect-relay .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION=dev
RUN --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /connect-relay ./cmd/connect-relay

# Certificate authorities and nothing else: no shell, and no PostgreSQL to embed.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /connect-relay /usr/local/bin/connect-relay
# A number, so that Kubernetes can tell that it is not root.
USER 65532:65532
EXPOSE 8080 9464
ENTRYPOINT ["connect-relay"]
CMD ["serve"]
