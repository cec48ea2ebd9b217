package live

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/skysieve/skysieve/bench/program"
	"github.com/skysieve/skysieve/internal/retry"
)

var packetBuffers = sync.Pool{New: func() any { return new([]byte) }}

// sendAlert produces the night's next alert. Its delay counts from when it was due, even if it is sent late.
func (n *night) sendAlert(ctx context.Context, producer *kgo.Client, due time.Time) {
	number, buffer := n.next(), packetBuffers.Get().(*[]byte)
	*buffer = n.alerts.AppendPacket((*buffer)[:0], number)
	n.sentBytes += len(*buffer)
	n.audience.expect(due)
	producer.Produce(ctx, &kgo.Record{Topic: nightTopic, Value: *buffer, Timestamp: n.alerts.Time(number)}, func(_ *kgo.Record, err error) {
		packetBuffers.Put(buffer)
		if err != nil {
			n.fail(fmt.Errorf("send an alert: %w", err))
		}
	})
}

// timeVisits sends the alerts of each visit in a burst.
func (n *night) timeVisits(ctx context.Context) error {
	gap := n.VisitInterval * 10 / 36 / time.Duration(n.VisitAlerts)
	title := fmt.Sprintf("Visits: %d alerts every %v, at %.0f a second", n.VisitAlerts, n.VisitInterval, 1/gap.Seconds())
	return n.timeSchedule(ctx, title, n.Visits, func(i int) time.Duration {
		return time.Duration(i/n.VisitAlerts)*n.VisitInterval + time.Duration(i%n.VisitAlerts)*gap
	})
}

// timeEvenRate sends as many alerts as the visits have, but evenly.
func (n *night) timeEvenRate(ctx context.Context) error {
	gap := n.VisitInterval / time.Duration(n.VisitAlerts)
	title := fmt.Sprintf("An even rate: %.0f alerts a second", 1/gap.Seconds())
	return n.timeSchedule(ctx, title, n.Even, func(i int) time.Duration { return time.Duration(i) * gap })
}

// reportEvery is the length of the parts of a phase that are reported by themselves.
const reportEvery = 5 * time.Minute

// span collects the figures of a phase, or of a part of one.
type span struct {
	start      progress
	meter      meterReading
	delays     delays
	archiveLag time.Duration
	behind     int
}

func (s *span) note(p progress) {
	s.archiveLag, s.behind = max(s.archiveLag, p.archiveLag), max(s.behind, p.behind)
}

// timeSchedule sends alerts for some time, and reports their delays. dueAfter says how long after the start the i-th is due.
func (n *night) timeSchedule(ctx context.Context, title string, length time.Duration, dueAfter func(i int) time.Duration) error {
	if length == 0 {
		return nil
	}
	n.printf("\n## %s, for %v\n", title, length)
	p, err := n.progress(ctx)
	if err != nil {
		return err
	}
	n.audience.takeDelays()
	whole := span{start: p, meter: n.readMeter()}
	part, started := whole, time.Now()

	var sender sync.WaitGroup
	sender.Go(func() {
		for i := 0; dueAfter(i) < length && time.Since(started) < length+time.Second && ctx.Err() == nil; i++ {
			due := started.Add(dueAfter(i))
			time.Sleep(time.Until(due))
			n.sendAlert(ctx, n.producer, due)
		}
	})
	for parts := 1; time.Since(started) < length && retry.Sleep(ctx, time.Second); {
		p, err := n.progress(ctx)
		if err != nil {
			continue // if a process has ended, so has ctx
		}
		whole.note(p)
		part.note(p)
		n.leastDisk = min(n.leastDisk, freeSpace(n.scratch))
		if end := time.Duration(parts) * reportEvery; time.Since(started) >= end || parts > 1 && time.Since(started) >= length {
			part.delays = n.audience.takeDelays()
			whole.delays.merge(part.delays)
			part = span{start: p, meter: n.report(fmt.Sprintf("Up to minute %.0f", min(end, length).Minutes()), part, p)}
			parts++
		}
	}
	sender.Wait()
	p, err = n.settle(ctx)
	whole.delays.merge(n.audience.takeDelays())
	n.report("In all", whole, p)
	return err
}

// report prints the figures of a span, and returns the meter's reading at its end.
func (n *night) report(title string, s span, end progress) meterReading {
	meter, alerts := n.readMeter(), end.sent-s.start.sent
	n.printf("%s: %d alerts in %.0f s, with %.1f results an alert.", title, alerts, meter.at.Sub(s.meter.at).Seconds(),
		float64(end.results-s.start.results)/float64(max(end.filtered-s.start.filtered, 1)))
	n.printf("- NATS: %v.", &s.delays.nats)
	n.printf("- Webhooks: %v.", &s.delays.webhooks)
	n.printf("- The archive was at most %.1f s behind. At most %d filters were behind.", s.archiveLag.Seconds(), s.behind)
	n.printf("- %s\n- %s", meter.costs(s.meter, alerts), meter.memories())
	return meter
}

// timeFlood measures the highest rate that the machine holds with everything running.
func (n *night) timeFlood(ctx context.Context) error {
	if n.Flood == 0 {
		return nil
	}
	n.printf("\n## The highest rate, for %v\n", n.Flood)
	before, first := n.readMeter(), n.sent
	behind, err := n.flood(ctx, func() bool { return time.Since(before.at) < n.Flood })
	after, alerts := n.readMeter(), n.sent-first
	n.printf("%.0f alerts a second were filtered, notified and archived. At most %d filters were behind.",
		float64(alerts)/after.at.Sub(before.at).Seconds(), behind)
	n.printf("- %s\n- %s", after.costs(before, alerts), after.memories())
	return err
}

// flood sends alerts as fast as the slowest stage takes them, for as long as more says, and then waits until they are done.
// It returns the most filters that were behind.
func (n *night) flood(ctx context.Context, more func() bool) (behind int, _ error) {
	start, err := n.progress(ctx)
	if err != nil {
		return 0, err
	}
	window := n.VisitAlerts * 2 / 5
	for movedAt := time.Now(); more(); {
		p, err := n.progress(ctx)
		if err != nil {
			return behind, err
		}
		behind = max(behind, p.behind)
		done := p.filtered - start.filtered
		if p.results > 0 {
			done -= (p.results - p.notified) * p.filtered / p.results
		}
		if n.isArchiving {
			done = min(done, p.archived-start.archived)
		}
		for n.sent < start.sent+done+window && more() {
			movedAt = time.Now()
			n.sendAlert(ctx, n.producer, movedAt)
		}
		if time.Since(movedAt) > 2*settleLimit {
			return behind, fmt.Errorf("the service has stalled: %v", p)
		}
		time.Sleep(100 * time.Millisecond)
	}
	_, err = n.settle(ctx)
	return behind, err
}

// timeWorkers compares one worker with two, each on a core of its own and with no archive.
func (n *night) timeWorkers(ctx context.Context) error {
	if n.Backlog == 0 {
		return nil
	}
	n.printf("\n## One worker against two, each on one core and with no archive, over %d alerts\n", n.Backlog)
	cores, err := program.Cores(2)
	if err != nil {
		return err
	}
	if n.retired, err = n.progress(ctx); err != nil {
		return err
	}
	n.stopWorkers()
	n.isArchiving = false
	for core := range strings.SplitSeq(cores, ",") {
		if err := n.addWorker(ctx, []string{"taskset", "--cpu-list", core}, "SKYSIEVE_ARCHIVE=off"); err != nil {
			return err
		}
		if err := n.warmNewestWorker(ctx); err != nil {
			return err
		}
		if err := n.timeBacklog(ctx); err != nil {
			return err
		}
	}
	return n.checkWorkers(ctx)
}

// warmNewestWorker sends alerts until that worker has its partitions, and has run its filters on a fair number.
func (n *night) warmNewestWorker(ctx context.Context) error {
	newest, deadline := n.workers[len(n.workers)-1], time.Now().Add(settleLimit)
	for time.Now().Before(deadline) {
		end := n.sent + n.VisitAlerts/4
		if _, err := n.flood(ctx, func() bool { return n.sent < end }); err != nil {
			return err
		}
		page, err := get(ctx, newest.url+"/metrics")
		if err != nil || total(page, "skysieve_alerts_total") >= n.VisitAlerts/4 {
			return err
		}
	}
	return errors.New("the new worker was given no partition")
}

// timeBacklog writes alerts in one transaction, so that the workers are given them all at once, and the sending is not timed.
func (n *night) timeBacklog(ctx context.Context) error {
	producer, err := kgo.NewClient(append(n.producer.Opts(), kgo.TransactionalID("backlog"), kgo.TransactionTimeout(5*time.Minute))...)
	if err != nil {
		return err
	}
	defer producer.Close()
	if err := producer.BeginTransaction(); err != nil {
		return err
	}
	for range n.Backlog {
		n.sendAlert(ctx, producer, time.Now())
	}
	if err := producer.Flush(ctx); err != nil {
		return err
	}
	syscall.Sync() // or the kernel would write the backlog out on the workers' time
	before := n.readMeter()
	if err := producer.EndTransaction(ctx, kgo.TryCommit); err != nil {
		return err
	}
	_, err = n.settle(ctx)
	after := n.readMeter()
	n.printf("With %d: %.0f alerts a second.", len(n.workers), float64(n.Backlog)/after.at.Sub(before.at).Seconds())
	n.printf("- %s\n- %s", after.costs(before, n.Backlog), after.memories())
	return err
}
