package publish

import (
	"bytes"
	"context"
	"iter"
	"log/slog"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/infra/bus"
	"github.com/skysieve/skysieve/internal/infra/fault"
	"github.com/skysieve/skysieve/internal/infra/kafka"
)

// maxNoticesPerCommit is how many notices the relay passes on before it commits their offsets.
const maxNoticesPerCommit = 5000

// Relay copies notices from Kafka to NATS until ctx is done, or until it fails and must be started again.
//
// Workers could publish to NATS themselves, but then an outage of NATS would stop the filtering,
// or lose notifications. Here it only makes the relay wait.
func Relay(ctx context.Context, cluster *kafka.Cluster, js jetstream.JetStream, log *slog.Logger) error {
	r := &relay{js: js, results: bus.NewResultWriter(js.Conn()), log: log}
	defer r.results.Close()
	return cluster.Consume(ctx, kafka.Handler{
		Group:      kafka.RelayGroup,
		Topic:      kafka.NoticesTopic,
		MaxRecords: maxNoticesPerCommit,
		Handle: func(ctx context.Context, notices []*kgo.Record) error {
			fault.Point(fault.NoticesPolled)
			if err := r.notify(ctx, notices); err != nil {
				return err
			}
			fault.Point(fault.Notified)
			return nil
		},
		OnGap: func(gap batch.Range) {
			log.Error("Kafka deleted notices before they reached NATS", "gap", gap.String())
		},
	})
}

type relay struct {
	js      jetstream.JetStream
	results *bus.ResultWriter
	log     *slog.Logger
}

// notify publishes notices until JetStream has acknowledged them all, or ctx is done.
// After a failure it sends them all again. That keeps their order, and JetStream drops the repeats.
func (r *relay) notify(ctx context.Context, notices []*kgo.Record) error {
	for attempt := range backoff.Attempts(ctx) {
		if attempt > 1 {
			// NATS may have lost the stream. If it cannot be created, publishing fails too, and says why.
			_ = bus.EnsureResults(ctx, r.js)
		}
		err := r.results.Write(ctx, r.notifications(notices))
		if err == nil {
			return nil
		}
		if ctx.Err() == nil {
			r.log.Warn("notifications are waiting for NATS", "error", err)
		}
	}
	return ctx.Err()
}

// notifications yields each notice as a NATS message, which is valid until the next one.
func (r *relay) notifications(notices []*kgo.Record) iter.Seq[*nats.Msg] {
	return func(yield func(*nats.Msg) bool) {
		maxPayload := r.js.Conn().MaxPayload()
		n := notification{Msg: nats.Msg{Header: nats.Header{}}}
		for _, notice := range notices {
			if !n.setSubject(notice.Key) {
				r.log.Warn("passing over a record that is not a notice", "topic", notice.Topic, "offset", notice.Offset)
				continue
			}
			n.setContent(notice, maxPayload)
			if !yield(&n.Msg) {
				return
			}
		}
	}
}

// notification is a NATS message whose memory is used again for one notice after another.
type notification struct {
	nats.Msg
	// key is the notice's key, from which the subject was made.
	key []byte
	// values holds the values of the headers.
	values []string
}

var subjectForm = regexp.MustCompile(`^skysieve\.[\w-]+\.[\w-]+$`)

// setSubject reports whether a record's key is that of a notice, and if so addresses the message to it.
func (n *notification) setSubject(key []byte) bool {
	if n.key != nil && bytes.Equal(key, n.key) {
		return true
	}
	if !subjectForm.Match(key) {
		return false
	}
	n.key = key
	n.Subject = bus.StoredSubject(string(key))
	return true
}

// setContent copies a notice's headers and row. A row that is too large for NATS is left out, and a header gives its size.
func (n *notification) setContent(notice *kgo.Record, maxPayload int64) {
	const roomForHeaders = 8 << 10
	clear(n.Header)
	n.values = n.values[:0]
	for _, h := range notice.Headers {
		n.setHeader(h.Key, withoutControls(h.Value))
	}
	n.setHeader(jetstream.MsgIDHeader, n.Header.Get(bus.HeaderID))
	n.Data = notice.Value
	if maxPayload > 0 && int64(len(n.Data)+roomForHeaders) > maxPayload {
		n.setHeader(headerTruncated, strconv.Itoa(len(n.Data)))
		n.Data = []byte("{}")
	}
}

func (n *notification) setHeader(key, value string) {
	n.values = append(n.values, value)
	n.Header[key] = n.values[len(n.values)-1:]
}

// withoutControls replaces each control character with a space.
// An object id comes from the packet, and must not be able to end its header with a line break.
func withoutControls(value []byte) string {
	isPlain := !slices.ContainsFunc(value, func(c byte) bool { return c < ' ' || c > '~' })
	if isPlain {
		return string(value)
	}
	return strings.Map(controlToSpace, string(value))
}

func controlToSpace(r rune) rune {
	if unicode.IsControl(r) {
		return ' '
	}
	return r
}
