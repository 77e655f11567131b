FROM --platform=$BUILDPLATFORM golang:1.26-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
ARG VERSION=dev
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /freshet ./cmd/freshet

# Alpine has root certificates for TLS, wget for the health check, and a /tmp for sorting large logs.
FROM alpine:3.22
COPY --from=build /freshet /usr/local/bin/freshet
USER 65532:65532
# Without FRESHET_HTTP_TOKEN, HTTP serves only health and metrics.
ENV FRESHET_HTTP=0.0.0.0:8080 FRESHET_HTTP_HEALTH_ONLY=true
EXPOSE 8080
HEALTHCHECK --interval=5s --timeout=3s --start-period=2m \
    CMD ["wget", "-q", "-O", "/dev/null", "http://127.0.0.1:8080/readyz"]
ENTRYPOINT ["freshet"]
CMD ["run"]
