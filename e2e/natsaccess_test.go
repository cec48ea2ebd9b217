package e2e

import (
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNATSTokenOnlySubscribesToOwnAndPublicFilters(t *testing.T) {
	t.Parallel()
	s := newStack(t, nil)
	in, ann, bob := s.newInput("ztf", "night", 1), s.addUser("ann"), s.addUser("bob")
	private, public := bob.addFilter("private", "ztf", allZTF), bob.addFilter("public", "ztf", allZTF, "--public")
	for _, token := range []string{"", "wrong"} {
		_, err := s.as("nobody", token).dial()
		assert.ErrorIs(t, err, nats.ErrAuthorization)
	}

	conn := ann.connect()
	own := ann.addFilter("own", "ztf", allZTF) // one's own filters need no new connection
	allowed := []subscription{conn.subscribe(own), conn.subscribe(ann.output("*")), conn.subscribe(public)}
	var refused []subscription
	for _, subject := range []string{private, bob.output("*"), "skysieve.>", "_stored." + private, "$KV.>", "$SYS.REQ.USER.AUTH", "_INBOX.>", ">"} {
		refused = append(refused, conn.subscribe(subject))
		conn.requireRefused(subject)
	}
	// The registry is read by publishing a request to JetStream.
	for _, subject := range []string{own, "_stored." + own, "$JS.API.STREAM.NAMES", "$JS.API.DIRECT.GET.KV_skysieve-registry", "$KV.skysieve-registry.user.eve"} {
		require.NoError(t, conn.Publish(subject, []byte("{}")))
		conn.requireRefused(subject)
	}

	alerts := night(t, "ztf", 2)
	in.send(alerts...)
	for _, sub := range allowed {
		assert.Equal(t, []string{idRow(alerts[0])}, values(sub.before(alerts[1])), sub.Subject)
	}
	for _, sub := range refused {
		waiting, _, err := sub.Pending()
		require.NoError(t, err)
		assert.Zero(t, waiting, sub.Subject)
	}
}

func TestNATSDisconnectsThoseWhoLoseAccess(t *testing.T) {
	t.Parallel()
	s := newStack(t, nil)
	in, ann, bob, cat := s.newInput("ztf", "night", 1), s.addUser("ann"), s.addUser("bob"), s.addUser("cat")
	shared := bob.addFilter("shared", "ztf", allZTF, "--public")
	anns, bobs, cats := ann.connect(), bob.connect(), cat.connect()
	annsSub, bobsSub := anns.subscribe(shared), bobs.subscribe(shared)
	alerts := night(t, "ztf", 2)

	// None of this takes anything from Ann.
	bob.addFilter("later", "ztf", allZTF, "--public")
	bob.ok("filter", "edit", "later", "--private")
	bob.ok("filter", "edit", "shared", "--sql", allZTF+" WHERE candid > 0", "--description", "edited")
	ann.addFilter("own", "ztf", allZTF, "--public")
	ann.ok("filter", "rm", "own")

	// Cat's two disconnections are also the sentinel that all connections have been looked over since.
	renewed := s.as(cat.name, s.ok("user", "token", cat.name))
	cats.awaitClosed()
	_, err := cat.dial()
	assert.ErrorIs(t, err, nats.ErrAuthorization)
	cats = renewed.connect()
	s.ok("user", "rm", cat.name)
	cats.awaitClosed()
	in.send(alerts[0])
	assert.Equal(t, idRow(alerts[0]), annsSub.next().value)

	bob.ok("filter", "edit", "shared", "--private")
	anns.awaitClosed()
	anns = ann.connect()
	anns.subscribe(shared)
	anns.requireRefused(shared)
	in.send(alerts[1])
	assert.Len(t, bobsSub.before(alerts[1]), 1)
}
