package e2e

import (
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestNoOffsetIsCommittedWhileAResultIsRefused(t *testing.T) {
	t.Parallel()
	s := newStack(t, nil)
	in, ann := s.newInput("ztf", "night", 1), s.addUser("ann")
	s.createTopic(ann.output("all"), 1, map[string]*string{"max.message.bytes": new("100")})
	out := ann.addFilter("all", "ztf", allZTF)
	sub := ann.connect().subscribe(out)
	alerts := night(t, "ztf", 6)
	alerts, sentinel := alerts[:5], alerts[5]

	in.send(alerts...)
	s.workers[0].await("Kafka refused records", 3)
	assert.Zero(t, in.committed())
	assert.Empty(t, s.results(out))

	altered, err := s.admin.AlterTopicConfigs(s.deadline(), []kadm.AlterConfig{{Name: "max.message.bytes", Value: new("1000000")}}, out)
	require.NoError(t, err)
	require.NoError(t, altered[0].Err)
	in.drain()
	assert.ElementsMatch(t, each(alerts, idRow), values(s.results(out)))
	in.send(sentinel)
	assert.Equal(t, each(alerts, idRow), values(sub.before(sentinel)))
}

func TestNoOffsetIsCommittedWhileAResultIsUnacknowledged(t *testing.T) {
	t.Parallel()
	for name, crash := range map[string]bool{"the broker answers at last": false, "the worker is killed": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			broker := newSlowBroker(t)
			s := newStackOn(t, broker.ListenAddrs()[0], nil)
			in, ann := s.newInput("ztf", "night", 1), s.addUser("ann")
			out := ann.addFilter("all", "ztf", allZTF)
			sub := ann.connect().subscribe(out)
			alerts := night(t, "ztf", 9)
			alerts, sentinel := alerts[:8], alerts[8]
			in.process(alerts[:3]...)

			broker.hold(out, in.group(), crash)
			in.send(alerts[3:]...)
			// A worker that did not wait would have committed by then, even from a timer.
			eventually(t, func() error { return want(broker.heartbeats.Load() >= 6, "heartbeats while a result is held") })
			assert.EqualValues(t, 3, in.committed())
			assert.Len(t, s.results(out), 3)

			if crash {
				s.workers[0].kill()
				s.addWorker()
			}
			broker.release()
			in.drain()
			assert.Equal(t, each(alerts, idRow), values(s.results(out)))
			in.send(sentinel)
			assert.Equal(t, each(alerts, idRow), values(sub.before(sentinel)))
		})
	}
}

// slowBroker can leave writes unanswered, which a real broker cannot be made to do for one topic.
type slowBroker struct {
	*kfake.Cluster
	released chan struct{}
	release  func()
	// heartbeats counts a group's since a write was first held.
	heartbeats atomic.Int32
}

func newSlowBroker(t *testing.T) *slowBroker {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.DefaultNumPartitions(1))
	require.NoError(t, err)
	b := &slowBroker{Cluster: cluster, released: make(chan struct{})}
	b.release = sync.OnceFunc(func() { close(b.released) })
	t.Cleanup(func() { b.release(); b.Close() })
	return b
}

// hold keeps writes to a topic waiting until release, and then carries them out or loses them.
func (b *slowBroker) hold(topic, group string, lose bool) {
	id := b.TopicInfo(topic).TopicID
	var holding atomic.Bool
	b.ControlKey(kmsg.Produce.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		b.KeepControl()
		select {
		case <-b.released:
			return nil, nil, false
		default:
		}
		if !slices.ContainsFunc(request.(*kmsg.ProduceRequest).Topics, func(t kmsg.ProduceRequestTopic) bool { return t.Topic == topic || t.TopicID == id }) {
			return nil, nil, false
		}
		holding.Store(true)
		b.SleepControl(func() { <-b.released })
		return nil, nil, lose
	})
	b.ControlKey(kmsg.Heartbeat.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if b.KeepControl(); holding.Load() && request.(*kmsg.HeartbeatRequest).Group == group {
			b.heartbeats.Add(1)
		}
		return nil, nil, false
	})
}
