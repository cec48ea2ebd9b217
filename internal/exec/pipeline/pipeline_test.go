package pipeline_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/skysieve/skysieve/internal/astro/survey"
	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/exec/pipeline"
	"github.com/skysieve/skysieve/internal/exec/stateful"
	"github.com/skysieve/skysieve/internal/sql/bind"
	"github.com/skysieve/skysieve/internal/sql/diag"
	"github.com/skysieve/skysieve/internal/sql/filterplan"
	"github.com/skysieve/skysieve/internal/store/source"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var limits = batch.Limits{Alerts: 10, Bytes: 1 << 20}

func newPipeline(t *testing.T, cores int) *pipeline.Pipeline {
	p := pipeline.New(survey.Stream("ztf"), engine.Options{Limits: limits, TimeLimit: time.Minute}, cores)
	t.Cleanup(p.Close)
	return p
}

func compile(t *testing.T, sql string) *source.Query {
	streams := bind.Streams{All: []*catalog.Stream{survey.Stream("ztf")}, Default: "ztf"}
	q, err := source.Definition{SQL: diag.Whole("", sql)}.Plan(streams, "")
	require.NoError(t, err)
	return q
}

func filter(t *testing.T, name, sql string) *engine.Filter {
	return engine.AdHocFilter(name, compile(t, sql).Query)
}

// alert returns the nth alert of a made-up stream, in which two objects take turns.
func alert(n int) batch.Message {
	return batch.Message{
		Origin: batch.Origin{Topic: "night", Offset: int64(n)},
		Value:  fmt.Appendf(nil, `{"objectId":"ZTF%d","candidate":{"candid":%d,"jd":2460000.5}}`, n%2, n),
	}
}

func collect(rows *[]string) func(*engine.Outcome) error {
	return func(o *engine.Outcome) error {
		for _, r := range o.Results {
			*rows = append(*rows, string(r.Row))
		}
		return nil
	}
}

func TestOutcomesKeepTheOrderAndTheFiltersOfTheirBatches(t *testing.T) {
	// The first filter is slow, so that later batches finish before earlier ones.
	const slow = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 20000) SELECT candid AS slow FROM alerts, n WHERE i = 1"
	sets := [][]*engine.Filter{{filter(t, "slow", slow)}, {filter(t, "quick", "SELECT candid AS quick FROM alerts")}}
	endless := func(context.Context) iter.Seq[*pipeline.Input] {
		return func(yield func(*pipeline.Input) bool) {
			for n := 0; ; n++ {
				input := &pipeline.Input{Filters: sets[n%2]}
				input.Add(alert(n), nil)
				if !yield(input) {
					return
				}
			}
		}
	}
	n, enough := 0, errors.New("enough")
	err := newPipeline(t, 4).Run(t.Context(), endless, pipeline.Sink{Results: func(o *engine.Outcome) error {
		require.Equal(t, fmt.Sprintf(`{"%s":%d}`, sets[n%2][0].UID, n), string(o.Results[0].Row))
		n++
		if n == 40 {
			return enough
		}
		return nil
	}})
	require.Equal(t, enough, err)
}

func TestASinkIsFlushedWhileALaterBatchIsBlocked(t *testing.T) {
	quick := filter(t, "quick", "SELECT candid FROM alerts")
	flushed := make(chan struct{})
	blocked := &engine.Filter{Plan: func() (*filterplan.Query, error) {
		<-flushed
		return quick.Plan()
	}}
	source := func(context.Context) iter.Seq[*pipeline.Input] {
		return func(yield func(*pipeline.Input) bool) {
			for n, f := range []*engine.Filter{quick, blocked} {
				input := &pipeline.Input{Filters: []*engine.Filter{f}}
				input.Add(alert(n), nil)
				yield(input)
			}
		}
	}
	var events []string
	timer := make(chan time.Time, 1)
	require.NoError(t, newPipeline(t, 2).Run(t.Context(), source, pipeline.Sink{
		Results: func(o *engine.Outcome) error {
			if events == nil {
				timer <- time.Now()
			}
			return collect(&events)(o)
		},
		FlushTimer: timer,
		Flush: func() error {
			events = append(events, "flush")
			close(flushed)
			return nil
		},
	}))
	assert.Equal(t, []string{`{"candid":0}`, "flush", `{"candid":1}`}, events)
}

func TestEveryMessageIsFilteredOrReportedAsUnreadable(t *testing.T) {
	messages := func(yield func(batch.Message, error) bool) {
		_ = yield(alert(0), nil) &&
			yield(batch.Message{Origin: batch.Origin{Offset: 1}}, errors.New("the disk failed")) &&
			yield(batch.Message{Origin: batch.Origin{Offset: 2}, Value: []byte("{")}, nil) &&
			yield(alert(3), nil)
	}
	filters := []*engine.Filter{filter(t, "all", "SELECT candid FROM alerts")}
	for _, batchSize := range []int{1, 2, 10} {
		var rows []string
		var unreadable []int64
		input := pipeline.FromSeq(messages, filters, batch.Limits{Alerts: batchSize, Bytes: 1 << 20})
		err := newPipeline(t, 2).Run(t.Context(), input, pipeline.Sink{Results: func(o *engine.Outcome) error {
			assert.LessOrEqual(t, o.Alerts+len(o.Unreadable), batchSize)
			for _, u := range o.Unreadable {
				unreadable = append(unreadable, u.Message.Origin.Offset)
			}
			return collect(&rows)(o)
		}})
		require.NoError(t, err)
		assert.Equal(t, []string{`{"candid":0}`, `{"candid":3}`}, rows)
		assert.Equal(t, []int64{1, 2}, unreadable)
	}
}

func TestRowsOfSourceOperatorsGoToTheStateAndAreNotResults(t *testing.T) {
	graph := compile(t, "SELECT objectId, count(*) AS n FROM alerts GROUP BY objectId EMIT CHANGES").Graph
	job := stateful.NewJob("job", graph, &engine.Filter{Name: "counts"}, nil)
	job.Sinks = []*engine.Filter{job.Filter}
	var plain, counts []string
	state := pipeline.NewLocalState(stateful.Options{StateBytes: 1 << 20, TimeLimit: time.Minute}, []*stateful.Job{job}, collect(&counts))
	defer state.Close()
	require.NoError(t, state.Start(job))

	filters := append([]*engine.Filter{filter(t, "last", "SELECT candid FROM alerts WHERE candid = 2")}, job.Sources...)
	input := pipeline.FromSlice([]batch.Message{alert(0), alert(1), alert(2)}, filters, limits)
	partitions := func(*engine.Outcome) ([]batch.Partition, error) { return []batch.Partition{{Topic: "night"}}, nil }
	require.NoError(t, newPipeline(t, pipeline.Inline).Run(t.Context(), input, pipeline.Sink{Results: collect(&plain), State: state.Process, Partitions: partitions}))

	assert.Equal(t, []string{`{"candid":2}`}, plain)
	assert.Equal(t, []string{`{"objectId":"ZTF0","n":1}`, `{"objectId":"ZTF1","n":1}`, `{"objectId":"ZTF0","n":2}`}, counts)
}

func TestWithStateFirstNoResultIsDeliveredWhileTheStateRefuses(t *testing.T) {
	graph := compile(t, "SELECT objectId, count(*) AS n FROM alerts GROUP BY objectId EMIT CHANGES").Graph
	filters := stateful.NewJob("job", graph, &engine.Filter{}, nil).Sources
	filters = append(filters, filter(t, "all", "SELECT candid FROM alerts"))
	var rows []string
	refused := errors.New("refused")
	sink := pipeline.Sink{Results: collect(&rows), State: func([]*stateful.LogRecord) error { return refused }, StateFirst: true}
	err := newPipeline(t, 2).Run(t.Context(), pipeline.FromSlice([]batch.Message{alert(0)}, filters, limits), sink)
	require.Equal(t, refused, err)
	assert.Empty(t, rows)
}

func TestAnInlinePipelinePanicsOnItsCallersGoroutine(t *testing.T) {
	broken := &engine.Filter{Plan: func() (*filterplan.Query, error) { panic("a bug") }}
	input := pipeline.FromSlice([]batch.Message{alert(0)}, []*engine.Filter{broken}, limits)
	assert.PanicsWithValue(t, "a bug", func() { _ = newPipeline(t, pipeline.Inline).Run(t.Context(), input, pipeline.Sink{}) })
}
