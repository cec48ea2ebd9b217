package push

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/skysieve/skysieve/internal/bus"
	"github.com/skysieve/skysieve/internal/match"
	"github.com/skysieve/skysieve/internal/registry"
)

const (
	// sendFor bounds one message. A turn begins none after turnFor, and so ends well within its lease.
	sendFor  = 15 * time.Second
	turnFor  = 2 * time.Second
	leaseFor = 45 * time.Second
	// The pause after a failure doubles, between these.
	firstRetry, lastRetry = time.Second, time.Hour
	// lookEvery makes up for news that a sender has missed, as while NATS was away.
	lookEvery = 30 * time.Second
)

// Status is how far a subscription has got.
type Status struct {
	// After is the sequence number up to which results are dealt with, and Checked when that was all there were.
	After   uint64    `json:"after"`
	Checked time.Time `json:"checked"`
	// Told is the time of the latest notice that has been sent.
	Told time.Time `json:"told"`
	// Due holds back results, and Retry everything.
	Due   time.Time `json:"due,omitzero"`
	Retry time.Time `json:"retry,omitzero"`
	// Turn counts the leases, of which the last runs until Leased.
	Turn   int64     `json:"turn"`
	Leased time.Time `json:"leased,omitzero"`

	Sent     int64     `json:"sent"`
	LastSent time.Time `json:"last_sent,omitzero"`
	// Failures counts those in a row, and Error is the last of them.
	Failures int    `json:"failures,omitempty"`
	Error    string `json:"error,omitempty"`
	// Expired is when results that waited were last found to have left NATS.
	Expired time.Time `json:"expired,omitzero"`
}

// sender is one server's part in one subscription.
type sender struct {
	*Pusher
	sub   *registry.Subscription
	woken chan struct{}
	stop  context.CancelFunc
}

func (s *sender) wake() {
	select {
	case s.woken <- struct{}{}:
	default:
	}
}

func (s *sender) run(ctx context.Context) {
	if s.sub.FilterUID != "" {
		news, err := s.js.Conn().Subscribe(s.subject(), func(*nats.Msg) { s.wake() })
		if err == nil { // else it looks from time to time
			defer func() { _ = news.Unsubscribe() }()
		}
	}
	for ctx.Err() == nil {
		wait, wakeable, err := s.turn(ctx)
		if err != nil && ctx.Err() == nil {
			s.log.Debug("a subscription is waiting for NATS", "subscription", s.sub.ID, "error", err)
			wait, wakeable = 2*time.Second, false
		}
		if pause(ctx, min(wait, 250*time.Millisecond), nil); wait > 250*time.Millisecond && wakeable {
			pause(ctx, min(wait, lookEvery), s.woken)
		} else {
			pause(ctx, min(wait-250*time.Millisecond, lookEvery), nil)
		}
	}
}

func (s *sender) subject() string {
	return (&registry.Filter{Owner: s.sub.FilterOwner, Name: s.sub.FilterName}).Subject()
}

var errTaken = errors.New("another server has the turn")

// turn sends what is waiting. It says how long there is nothing to do, and whether news may end that.
func (s *sender) turn(ctx context.Context) (wait time.Duration, wakeable bool, _ error) {
	status, err := registry.ReadStatus[Status](ctx, s.registry, s.sub.StatusKey())
	switch {
	case err != nil:
		return 0, false, err
	case status.Told.IsZero(): // as after a restore
		return 0, false, s.Begin(ctx, s.sub)
	case time.Until(status.Leased) > 0:
		return time.Second, false, nil
	case time.Until(status.Retry) > 0:
		return time.Until(status.Retry), false, nil
	}
	stream, err := s.js.Stream(ctx, bus.ResultsStream)
	if err != nil {
		return 0, false, err
	}
	t := &turn{sender: s, Status: status, stream: stream}
	notices := s.notices(status.Told)
	if wait = time.Until(status.Due); wait <= 0 {
		if wait, err = lookEvery, t.look(ctx); err != nil {
			return 0, false, err
		}
	}
	// A digest with nothing in it is still a day gone by. Otherwise the record is written only to keep its place from expiring.
	idle := t.next == nil && notices == nil
	if idle && (time.Until(status.Due) > 0 || s.sub.Kind != registry.Digest && time.Since(status.Checked) < time.Hour) {
		return wait, true, nil
	}
	if t.Turn++; s.store(ctx, status.Turn, func(leased *Status) { leased.Turn, leased.Leased = t.Turn, time.Now().Add(leaseFor) }) != nil {
		return time.Second, false, nil
	}
	// What has been begun is finished and noted, even if the server is stopping.
	ctx = context.WithoutCancel(ctx)
	err = t.sendAll(ctx, notices)
	return 0, false, errors.Join(err, s.store(ctx, t.Turn, func(done *Status) { *done = t.Status }))
}

// store edits the status unless somebody has taken a later turn than one.
func (s *sender) store(ctx context.Context, turn int64, edit func(*Status)) error {
	_, err := registry.ChangeStatus(ctx, s.registry, s.sub.StatusKey(), func(status *Status) (*Status, error) {
		if status == nil || status.Turn != turn {
			return nil, errTaken
		}
		edit(status)
		return status, nil
	})
	return err
}

// notices returns those after some time on the subscriber's own filters, oldest first.
func (s *sender) notices(after time.Time) (notices []Notice) {
	now := s.registry.Snapshot()
	filters := []*registry.Filter{now.FilterOf(s.sub)}
	if s.sub.FilterUID == "" {
		filters = now.Filters()
	}
	for _, f := range filters {
		if f == nil || f.Owner != s.sub.Owner {
			continue
		}
		name := f.Owner + "." + f.Name
		if f.Suspended != nil && f.Suspended.Time.After(after) {
			notices = append(notices, Notice{"suspended", name, name + " is suspended: " + f.Suspended.Reason, f.Suspended.Time})
		}
		if f.QuotaReached.After(after) {
			notices = append(notices, Notice{"quota", name, name + " has reached its quota. Its results are withheld until midnight UTC, and can be replayed.", f.QuotaReached})
		}
	}
	slices.SortFunc(notices, func(a, b Notice) int { return a.Time.Compare(b.Time) })
	return notices
}

// turn is a status in the making.
type turn struct {
	*sender
	Status
	stream jetstream.Stream
	next   *match.Match // the first result that waits, if any
}

// look finds the first result that waits.
func (t *turn) look(ctx context.Context) error {
	held := t.stream.CachedInfo().State
	if t.After > held.LastSeq { // the stream has been made anew
		t.After = 0
	}
	if t.After+1 < held.FirstSeq && t.Checked.Before(held.FirstTime) && (t.Failures > 0 || t.sub.Kind == registry.Digest) {
		t.Expired = time.Now().UTC()
	}
	return t.advance(ctx, t.After)
}

func (t *turn) advance(ctx context.Context, after uint64) error {
	t.next = nil
	for t.registry.Snapshot().FilterOf(t.sub) != nil {
		stored, err := t.stream.GetMsg(ctx, after+1, jetstream.WithGetMsgSubject(bus.StoredSubject(t.subject())))
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			break
		} else if err != nil {
			return err
		}
		if m := match.FromNATS(stored.Header, stored.Data, stored.Sequence, stored.Time); m.UID == t.sub.FilterUID {
			t.next = &m
			break
		}
		after = stored.Sequence
	}
	return nil
}

// sendAll notes a failure of the endpoint in the status. Its own error is one of NATS.
func (t *turn) sendAll(ctx context.Context, notices []Notice) error {
	started, c := time.Now(), t.channels[t.sub.Kind]
	for _, notice := range notices {
		if time.Since(started) > turnFor || !t.send(ctx, parcel{notice: &notice}) {
			return nil
		}
		t.Told = notice.Time
	}
	for t.next != nil && time.Since(started) < turnFor && time.Until(t.Due) <= 0 {
		p, last, err := t.pack(ctx, c)
		if err != nil || !t.send(ctx, p) {
			return err
		}
		t.After, t.Sent, t.LastSent = last, t.Sent+int64(len(p.matches)+p.more), time.Now().UTC()
		t.Due = cmp.Or(nextDigest(t.sub, t.LastSent), t.LastSent.Add(c.rest))
	}
	if t.next == nil && time.Until(t.Due) <= 0 {
		t.After, t.Checked, t.Due = max(t.After, t.stream.CachedInfo().State.LastSeq), started.UTC(), nextDigest(t.sub, started)
	}
	return nil
}

// pack takes the next message's results, and returns the sequence number of the last that it stands for.
func (t *turn) pack(ctx context.Context, c channel) (p parcel, last uint64, err error) {
	const mostBytes = 5 << 20
	p.filter = t.next.Name
	for size := 0; t.next != nil && len(p.matches) < c.most && size < mostBytes && err == nil; {
		p.matches, last, size = append(p.matches, *t.next), t.next.Sequence, size+len(t.next.Row)
		err = t.advance(ctx, last)
	}
	if t.next == nil || !c.summarise || err != nil {
		return p, last, err
	}
	// A consumer is the way to count a subject's messages from some place on.
	counter, err := t.stream.CreateConsumer(ctx, jetstream.ConsumerConfig{
		FilterSubject: bus.StoredSubject(t.subject()), DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: last + 1, InactiveThreshold: time.Second, MemoryStorage: true,
	})
	if err != nil {
		return p, last, err
	}
	info, err := t.stream.Info(ctx)
	if err != nil {
		return p, last, err
	}
	p.more, t.next = int(counter.CachedInfo().NumPending), nil
	return p, info.State.LastSeq, nil
}

func (t *turn) send(ctx context.Context, p parcel) (sent bool) {
	ctx, cancel := context.WithTimeout(ctx, sendFor)
	defer cancel()
	err := t.Check(t.sub) // the settings may have changed
	if err == nil {
		err = t.channels[t.sub.Kind].send(ctx, t.sub, p)
	}
	if err == nil {
		t.Failures, t.Error, t.Retry = 0, "", time.Time{}
		return true
	}
	t.Retry = time.Now().UTC().Add(min(firstRetry<<min(t.Failures, 20), lastRetry))
	t.Failures, t.Error = t.Failures+1, fmt.Sprintf("%.300s", err.Error())
	return false
}
