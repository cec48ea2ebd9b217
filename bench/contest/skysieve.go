package contest

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/skysieve/skysieve/bench/replay"
	"github.com/skysieve/skysieve/bench/workload"
	"github.com/skysieve/skysieve/internal/astro/survey"
	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/service/queries"
	"github.com/skysieve/skysieve/internal/sql/bind"
)

// skysieve is our own engine, with a stopwatch.
type skysieve struct {
	engine  *engine.Engine
	batch   *Batch
	numbers map[*engine.Filter]int

	lap      Lap
	since    time.Duration // the time up to which the lap has been charged
	flushing bool
}

// Skysieve returns our engine.
func Skysieve(_ context.Context, b *Batch, filters []workload.Filter) (Engine, error) {
	return newSkysieve(b, filters, false)
}

// Unpruned returns our engine with pruning off.
func Unpruned(_ context.Context, b *Batch, filters []workload.Filter) (Engine, error) {
	return newSkysieve(b, filters, true)
}

func newSkysieve(b *Batch, filters []workload.Filter, unpruned bool) (Engine, error) {
	s := &skysieve{batch: b, numbers: map[*engine.Filter]int{}}
	var planned []*engine.Filter
	for i, f := range filters {
		q, err := queries.Definition(f.Ours).Plan(bind.Streams{All: survey.Streams(), Default: b.alerts.Survey}, "")
		if err != nil {
			return nil, fmt.Errorf("plan filter %d: %w", i, err)
		}
		planned = append(planned, engine.AdHocFilter(strconv.Itoa(i), q.Query))
		s.numbers[planned[i]] = i
	}
	var err error
	s.engine, err = engine.New(survey.Stream(b.alerts.Survey), engine.Options{
		Schemas: b.alerts.Schemas, Limits: batch.Limits{Alerts: len(b.packets) + 1, Bytes: math.MaxInt},
		TimeLimit: time.Minute, Unpruned: unpruned,
		// Whatever the limits, Add flushes a batch that has too many rows. This call is how such a flush is seen to begin.
		Reference: func(func(string) bool) (any, error) { s.setFlushing(true); return b.reference, nil },
	}, s.collect)
	if err != nil {
		return nil, err
	}
	if err := s.engine.SetFilters(planned); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *skysieve) Close() { s.engine.Close() }

func (s *skysieve) Run(ctx context.Context) (Lap, error) {
	s.lap, s.since = Lap{}, cpuTime()
	for _, packet := range s.batch.packets {
		if err := s.engine.Add(ctx, batch.Message{Value: packet, Time: replay.Clock}); err != nil {
			return Lap{}, err
		}
		s.setFlushing(false)
	}
	s.setFlushing(true)
	err := s.engine.Flush()
	s.setFlushing(false)
	return s.lap, err
}

func (s *skysieve) setFlushing(flushing bool) {
	if flushing != s.flushing {
		s.charge()
		s.flushing = flushing
	}
}

func (s *skysieve) charge() {
	now := cpuTime()
	if s.flushing {
		s.lap.SQL += now - s.since
	}
	s.lap.Whole += now - s.since
	s.since = now
}

// collect keeps an outcome's rows, with the stopwatch stopped.
func (s *skysieve) collect(o *engine.Outcome) error {
	s.charge()
	defer func() { s.since = cpuTime() }()
	switch {
	case len(o.Unreadable) > 0:
		return fmt.Errorf("decode packet: %w", o.Unreadable[0].Err)
	case len(o.Failures) > 0:
		return fmt.Errorf("run filter %s: %w", o.Failures[0].Filter.Name, o.Failures[0].Err)
	case o.Alerts > 0:
		s.lap.Pieces++
	}
	for _, r := range o.Results {
		s.lap.Rows = append(s.lap.Rows, Row{s.numbers[r.Filter], r.Alert.ID, bytes.Clone(r.Row)})
	}
	return nil
}
