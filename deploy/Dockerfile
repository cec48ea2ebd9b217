# From the repository's root: docker build -f deploy/Dockerfile -t skysieve .
FROM golang:1.26-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /skysieve ./cmd/skysieve

# Alpine has the root certificates, and the shell and wget that compose.yaml uses.
FROM alpine:3.22
RUN adduser -D -H -u 10001 skysieve && install -d -o skysieve -m 700 /var/lib/skysieve
COPY --from=build /skysieve /usr/local/bin/skysieve
USER 10001
ENV SKYSIEVE_DATA_DIR=/var/lib/skysieve \
    SKYSIEVE_LISTEN=0.0.0.0:8080 \
    SKYSIEVE_WORKER_LISTEN=0.0.0.0:8081
EXPOSE 8080 8081
ENTRYPOINT ["skysieve"]
CMD ["--help"]
