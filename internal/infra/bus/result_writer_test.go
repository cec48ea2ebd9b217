package bus_test

import (
	"slices"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/infra/bus"
	"github.com/skysieve/skysieve/internal/infra/bus/natstest"
)

func writeRows(t *testing.T, w *bus.ResultWriter, rows ...string) error {
	var messages []*nats.Msg
	for _, row := range rows {
		messages = append(messages, &nats.Msg{Subject: bus.StoredSubject("skysieve.ann.bright"), Data: []byte(row)})
	}
	return w.Write(t.Context(), slices.Values(messages))
}

func TestAWriteFailsUnlessEveryResultIsStored(t *testing.T) {
	js, ctx := natstest.JetStream(t), t.Context()
	w := bus.NewResultWriter(js.Conn())
	defer w.Close()
	require.ErrorIs(t, writeRows(t, w, "{}"), jetstream.ErrNoStreamResponse)

	stream, err := js.CreateStream(ctx, jetstream.StreamConfig{Name: bus.ResultsStream, Subjects: []string{bus.StoredSubject(">")}, MaxMsgSize: 4})
	require.NoError(t, err)
	require.ErrorContains(t, writeRows(t, w, "{}", "too long", "{}", "{}"), "exceeds maximum")
	require.ErrorContains(t, writeRows(t, w, "too long"), "exceeds maximum", "an earlier write's acknowledgement must not count")

	require.NoError(t, writeRows(t, w, slices.Repeat([]string{"{}"}, 1001)...))
	info, err := stream.Info(ctx)
	require.NoError(t, err)
	assert.EqualValues(t, 3+1001, info.State.Msgs)
}
