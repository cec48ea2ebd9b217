package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSendPublishesFilesUnchanged(t *testing.T) {
	t.Parallel()
	s := newStack(t, nil)
	alerts, topic := night(t, "ztf", 5), s.topic("ztf", "sent")
	before := time.Now().Truncate(time.Millisecond)

	_, stderr := s.exits(0, "send", "--topic", topic, alertFiles(t, alerts))
	assert.Contains(t, stderr, "Sent 5 messages")
	sent := s.records(topic)
	require.Equal(t, each(alerts, func(a alert) string { return string(a.Packet) }), values(sent))
	assert.WithinRange(t, sent[0].time, before, time.Now())

	topic = s.topic("readings", "sent")
	stderr = s.fails(1, "send", "--topic", topic, "--partitions", "3", "missing.jsonl", writeFile(t, "readings.jsonl", "{\"id\": 1}\n\n{\"id\": 2}\n"))
	assert.Contains(t, stderr, "missing.jsonl")
	assert.ElementsMatch(t, []string{`{"id": 1}`, `{"id": 2}`}, values(s.records(topic)))
	topics, err := s.admin.ListTopics(s.deadline(), topic)
	require.NoError(t, err)
	assert.Len(t, topics[topic].Partitions, 3)

	s.fails(2, "send", "--topic", "no spaces", "missing.jsonl")
	s.fails(2, "send", "--topic", topic, "--stamp-observed", "missing.jsonl")
}

func TestSendCanSetTheClockToTheTimeOfObservation(t *testing.T) {
	t.Parallel()
	s := newStack(t, nil)
	ann := s.addUser("ann")
	// Rubin's times are in TAI, and are taken as they stand, so that an alert's age is never negative.
	for stream, ahead := range map[string]time.Duration{"ztf": 0, "lsst": 37 * time.Second} {
		out := ann.addFilter(stream, stream, "SELECT CAST(round(unixepoch(now(), 'subsec')) AS INTEGER) AS clock FROM alerts")
		alerts, topic := night(t, stream, 3), s.topic(stream, "replay")

		s.ok("send", "--topic", topic, "--stamp-observed", alertFiles(t, alerts))

		sent := s.records(topic)
		require.Len(t, sent, len(alerts))
		for i, a := range alerts {
			assert.WithinDuration(t, a.Time.Add(ahead), sent[i].time, time.Millisecond, stream)
		}
		clock := func(a alert) string { return fmt.Sprintf(`{"clock":%d}`, a.Time.Add(ahead).Unix()) }
		assert.Equal(t, each(alerts, clock), values(s.awaitResults(out, len(alerts))), stream)
	}
}
