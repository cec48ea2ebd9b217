// Package bus holds what every use of NATS shares: connecting, accounts, and the stream of results.
package bus

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// connectFor is how long NATS is waited for at start, so that services may start together.
const connectFor = 5 * time.Second

// Credential is a NATS user and password. The zero value leaves it to the URL.
type Credential struct {
	User     string `json:"user"`
	Password string `json:"password"`
}

// Connect returns a connection that reconnects for ever once it has been made.
func Connect(ctx context.Context, url string, as Credential, log *slog.Logger) (*nats.Conn, error) {
	opts := []nats.Option{
		nats.Name("skysieve"), nats.MaxReconnects(-1), nats.ReconnectWait(250 * time.Millisecond), nats.IgnoreAuthErrorAbort(),
		// A write during an outage must fail, and not be carried out later behind its writer's back.
		nats.ReconnectBufSize(-1),
		nats.NoCallbacksAfterClientClose(),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) { log.Warn("lost NATS", "error", err) }),
		nats.ReconnectHandler(func(*nats.Conn) { log.Info("NATS is back") }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { log.Warn("NATS error", "error", err) }),
	}
	if as.User != "" {
		opts = append(opts, nats.UserInfo(as.User, as.Password))
	}
	for deadline := time.Now().Add(connectFor); ; {
		conn, err := nats.Connect(url, opts...)
		switch {
		case err == nil:
			return conn, nil
		case errors.Is(err, nats.ErrAuthorization):
			return nil, fmt.Errorf("SKYSIEVE_NATS_SECRET: NATS refused the connection; give the secret from which its configuration was made: %w", err)
		case time.Now().After(deadline):
			return nil, fmt.Errorf("SKYSIEVE_NATS_URL: cannot connect: %w", err)
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(250 * time.Millisecond):
		}
	}
}

// JetStream returns a connection's JetStream, and makes sure that it has the stream of results.
func JetStream(ctx context.Context, conn *nats.Conn) (jetstream.JetStream, error) {
	js, err := jetstream.New(conn, jetstream.WithPublishAsyncTimeout(5*time.Second))
	if err == nil {
		err = EnsureResults(ctx, js)
	}
	if err != nil {
		return nil, fmt.Errorf("SKYSIEVE_NATS_URL: the server must have JetStream, with %d GiB to spare: %w", resultsBytes>>30, err)
	}
	return js, nil
}
