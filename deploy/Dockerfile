FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY cmd cmd
COPY extension extension
COPY internal internal
# Any user may make the state directory, which is then private.
RUN CGO_ENABLED=0 go build -trimpath -ldflags=-s -o /out/gangway ./cmd/gangway && mkdir -m 1777 /out/state /out/tmp

# No shell and no git: there is nothing to run but the server.
FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/ /
ENV GANGWAY_STATE_DIR=/state/gangway
USER 10001:10001
EXPOSE 8090
ENTRYPOINT ["/gangway"]
CMD ["serve", "--listen=0.0.0.0:8090", "--public-url=http://127.0.0.1:8090", "--workspace=/work", "--profile=edit", "--toolsets=files"]
