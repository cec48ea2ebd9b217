package bus

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	// maxUnacknowledged is how many results may be on their way to JetStream.
	maxUnacknowledged = 500
	// ackTimeout is how long JetStream may take to acknowledge a message.
	ackTimeout = 5 * time.Second
)

// ResultWriter stores results in the [ResultsStream]. It is not safe for concurrent use.
//
// It only needs to know whether all of them were stored, so it counts their acknowledgements on one subject.
// JetStream's own client keeps a subject, a timer and two channels for each message. It also repeats a message by itself
// if the stream does not answer, which can change the order.
type ResultWriter struct {
	conn *nats.Conn
	// inbox is nil until it is needed, and after a failure. A new one cannot take a late answer for that of a later message.
	inbox *nats.Subscription
	acks  chan *nats.Msg
	// disconnected tells when the connection is lost, since no answer will come then.
	disconnected chan nats.Status
}

// NewResultWriter returns a writer, which must be closed.
func NewResultWriter(conn *nats.Conn) *ResultWriter { return &ResultWriter{conn: conn} }

// Close releases the writer's subscription. The writer subscribes again if it is used afterwards.
func (w *ResultWriter) Close() {
	if w.inbox != nil {
		_ = w.inbox.Unsubscribe() // it fails only if the connection is closed
		w.conn.RemoveStatusListener(w.disconnected)
		w.inbox = nil
	}
}

// Write publishes messages in order, and returns nil only when JetStream has stored each one, or dropped it as a repeat.
// It sets their Reply, and does not keep them.
func (w *ResultWriter) Write(ctx context.Context, messages iter.Seq[*nats.Msg]) error {
	if err := w.subscribe(); err != nil {
		return err
	}
	err := w.publish(ctx, messages)
	if err != nil {
		w.Close()
	}
	return err
}

func (w *ResultWriter) subscribe() (err error) {
	if w.inbox != nil {
		select {
		case <-w.disconnected: // no message was on its way then
		default:
		}
		return nil
	}
	w.acks = make(chan *nats.Msg, maxUnacknowledged)
	w.inbox, err = w.conn.ChanSubscribe(w.conn.NewInbox(), w.acks)
	if err != nil {
		return fmt.Errorf("subscribe to acknowledgements: %w", err)
	}
	w.disconnected = w.conn.StatusChanged(nats.RECONNECTING, nats.CLOSED)
	return nil
}

func (w *ResultWriter) publish(ctx context.Context, messages iter.Seq[*nats.Msg]) error {
	unacknowledged := 0
	for m := range messages {
		if unacknowledged == maxUnacknowledged {
			// Half of them are left on their way, so that the server has work while the next ones are sent.
			if err := w.awaitAcks(ctx, unacknowledged/2); err != nil {
				return err
			}
			unacknowledged -= unacknowledged / 2
		}
		m.Reply = w.inbox.Subject
		if err := w.conn.PublishMsg(m); err != nil {
			return err
		}
		unacknowledged++
	}
	return w.awaitAcks(ctx, unacknowledged)
}

func (w *ResultWriter) awaitAcks(ctx context.Context, count int) error {
	timeout := time.NewTimer(ackTimeout)
	defer timeout.Stop()
	for range count {
		ack, err := w.nextAck(ctx, timeout.C)
		if err != nil {
			return err
		}
		if err := checkAck(ack); err != nil {
			return err
		}
	}
	return nil
}

func (w *ResultWriter) nextAck(ctx context.Context, timeout <-chan time.Time) (*nats.Msg, error) {
	if len(w.acks) > 0 { // far cheaper than the select
		return <-w.acks, nil
	}
	select {
	case ack := <-w.acks:
		return ack, nil
	case <-w.disconnected:
		return nil, nats.ErrDisconnected
	case <-timeout:
		return nil, jetstream.ErrAsyncPublishTimeout
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// usualAck is how the server begins the acknowledgement of a stored result. It puts an error before the stream's name.
var usualAck = []byte(`{"stream":"` + ResultsStream + `",`)

// checkAck returns nil if an answer says that its message is in the stream.
func checkAck(ack *nats.Msg) error {
	if bytes.HasPrefix(ack.Data, usualAck) && !bytes.Contains(ack.Data, []byte(`"error"`)) {
		return nil
	}
	if len(ack.Data) == 0 { // the server itself says that nothing listens to the subject
		return jetstream.ErrNoStreamResponse
	}
	var answer struct {
		Stream string              `json:"stream"`
		Error  *jetstream.APIError `json:"error"`
	}
	err := json.Unmarshal(ack.Data, &answer)
	switch {
	case answer.Error != nil:
		return answer.Error
	case err != nil || answer.Stream == "":
		return errors.Join(jetstream.ErrInvalidJSAck, err)
	}
	return nil
}
