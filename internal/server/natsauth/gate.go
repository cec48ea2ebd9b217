// Package natsauth lets users log in to NATS with their API tokens, and subscribe only to the results that they may read.
//
// It is the service behind NATS's "auth callout". A NATS server asks it about each login, and it answers with the subjects
// that the user is granted: their own, and those of public filters. A user may publish nothing.
// It also closes the connections of users who have lost some access, as when a token is revoked or a filter is made private.
package natsauth

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"github.com/skysieve/skysieve/config"
	"github.com/skysieve/skysieve/internal/infra/bus"
	"github.com/skysieve/skysieve/internal/store/registry"
)

const (
	// sweepEvery is the time between sweeps while the registry does not change.
	// Those catch a connection that was let in just as its grant was withdrawn.
	sweepEvery = 5 * time.Second
	// gatherFor is how long the NATS servers are given to list their connections.
	gatherFor = 200 * time.Millisecond
)

// Authenticator finds the user for whom a token works, or else returns nil.
type Authenticator interface {
	Authenticate(token string) *registry.User
}

// Gate answers a NATS server's questions about users' tokens, and closes the connections of those who lose access.
type Gate struct {
	registry registry.Reader
	users    Authenticator
	issuer   nkeys.KeyPair // signs the answers
	system   *nats.Conn    // in the system account, which may list and close connections
	requests *nats.Subscription
	log      *slog.Logger
}

// OpenGate starts to answer logins, which arrive on the service connection. The caller must then call Run, which closes the gate.
func OpenGate(ctx context.Context, cfg *config.Config, service *nats.Conn, reg registry.Reader, users Authenticator, log *slog.Logger) (*Gate, error) {
	secret := bus.Secret(cfg.NATSSecret)
	issuer, err := secret.Issuer()
	if err != nil {
		return nil, err
	}
	system, err := bus.Connect(ctx, cfg, secret.System(), slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, err
	}
	g := &Gate{registry: reg, users: users, issuer: issuer, system: system, log: log}
	g.requests, err = service.QueueSubscribe("$SYS.REQ.USER.AUTH", "gate", g.answer)
	if err == nil {
		err = service.Flush()
	}
	if err != nil {
		system.Close()
		return nil, fmt.Errorf("listen for NATS logins: %w", err)
	}
	return g, nil
}

// answer replies to a NATS server that asks about one login.
func (g *Gate) answer(m *nats.Msg) {
	response, err := g.decide(m.Data)
	if err == nil {
		err = m.Respond([]byte(response))
	}
	if err != nil {
		g.log.Warn("cannot answer a NATS login", "error", err)
	}
}

// decide returns the signed answer to a login: a refusal, or the user's permissions.
func (g *Gate) decide(data []byte) (string, error) {
	request, err := jwt.DecodeAuthorizationRequestClaims(string(data))
	if err != nil {
		return "", err
	}
	response := jwt.NewAuthorizationResponseClaims(request.UserNkey)
	response.Audience = request.Server.ID
	// Some clients can send only a user and password.
	user := g.users.Authenticate(cmp.Or(request.ConnectOptions.Token, request.ConnectOptions.Password))
	if user == nil {
		response.Error = "unknown token"
		return response.Encode(g.issuer)
	}
	now := g.registry.Snapshot()
	granted := grantFor(user, readable(now, publicFilters(now), user), math.MaxInt64)
	claims := jwt.NewUserClaims(request.UserNkey)
	claims.Name = granted.name
	claims.Audience = bus.Account
	claims.Sub.Allow = granted.subjects
	claims.Pub.Deny = []string{">"}
	response.Jwt, err = claims.Encode(g.issuer)
	if err != nil {
		return "", err
	}
	return response.Encode(g.issuer)
}

// Run closes outdated connections until ctx is done, and then closes the gate.
func (g *Gate) Run(ctx context.Context) {
	defer g.system.Close()
	defer func() { _ = g.requests.Unsubscribe() }() // it fails only if the connection is gone already
	for ctx.Err() == nil {
		snapshot := g.registry.Snapshot()
		if err := g.sweep(); err != nil && g.system.IsConnected() {
			g.log.Warn("cannot check NATS connections", "error", err)
		}
		select {
		case <-ctx.Done():
		case <-snapshot.Stale():
		case <-time.After(sweepEvery):
		}
	}
}

// sweep asks every NATS server for its connections, and closes those whose grants are outdated.
// The number of servers is unknown, so it reads replies until none has come for gatherFor.
func (g *Gate) sweep() error {
	replies, err := g.system.SubscribeSync(g.system.NewInbox())
	if err != nil {
		return err
	}
	defer func() { _ = replies.Unsubscribe() }()
	query, _ := json.Marshal(server.ConnzOptions{Username: true, Account: bus.Account, Limit: math.MaxInt32})
	if err := g.system.PublishRequest("$SYS.REQ.SERVER.PING.CONNZ", replies.Subject, query); err != nil {
		return err
	}
	for {
		reply, err := replies.NextMsg(gatherFor)
		if errors.Is(err, nats.ErrTimeout) {
			return nil
		}
		if err != nil {
			return err
		}
		var listing server.ServerAPIConnzResponse
		if err := json.Unmarshal(reply.Data, &listing); err != nil {
			return err
		}
		if listing.Data == nil {
			continue
		}
		if err := g.closeOutdated(listing.Data); err != nil {
			return err
		}
	}
}

func (g *Gate) closeOutdated(listing *server.Connz) error {
	// The snapshot is taken after the listing, so that it is no older than any grant in that.
	snapshot := g.registry.Snapshot()
	public := publicFilters(snapshot)
	byUser := map[*registry.User][]*registry.Filter{}
	filtersOf := func(user *registry.User) []*registry.Filter {
		if _, known := byUser[user]; !known {
			byUser[user] = readable(snapshot, public, user)
		}
		return byUser[user]
	}
	for _, conn := range listing.Conns {
		if !outdated(conn.AuthorizedUser, snapshot.User, filtersOf) {
			continue
		}
		kick, _ := json.Marshal(server.KickClientReq{CID: conn.Cid})
		if _, err := g.system.Request("$SYS.REQ.SERVER."+listing.ID+".KICK", kick, time.Second); err != nil {
			return fmt.Errorf("close connection: %w", err)
		}
	}
	return nil
}
