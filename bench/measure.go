package main

import (
	"context"
	"fmt"
	"time"

	"github.com/skysieve/skysieve/bench/contest"
	"github.com/skysieve/skysieve/bench/workload"
)

const (
	ours     = "skysieve"
	unpruned = "unpruned"
	sqlite   = "SQLite scans"
	duckDB   = "DuckDB"
	mariaDB  = "MariaDB"
)

var allEngines = []string{ours, unpruned, sqlite, duckDB, mariaDB}

// bench is what the parts of a run share.
type bench struct {
	shared string
	quick  bool
	server *contest.Server
	costs  []cost
}

// trial is a set at one size of batch, with one or more numbers of filters. All of it is interleaved.
type trial struct {
	name    string
	set     func(shared string, filters int) (*workload.Set, error)
	alerts  int
	filters []int // in rising order
	engines []string
}

// measure returns a cost for each of a trial's numbers of filters.
func (b *bench) measure(ctx context.Context, t trial) ([]cost, error) {
	schedule := contest.Schedule{Rounds: 5, Turn: 200 * time.Millisecond}
	if b.quick {
		t, schedule = t.shrunk(), contest.Schedule{Rounds: 1}
	}
	set, err := t.set(b.shared, t.filters[len(t.filters)-1])
	if err != nil {
		return nil, err
	}
	if b.quick {
		t.alerts = set.Alerts.Samples() + 20 // every sample, and some again
	}
	batch, err := contest.NewBatch(ctx, set, t.alerts)
	if err != nil {
		return nil, err
	}
	open := map[string]func(context.Context, *contest.Batch, []workload.Filter) (contest.Engine, error){
		ours: contest.Skysieve, unpruned: contest.Unpruned, sqlite: contest.SQLite, duckDB: contest.DuckDB, mariaDB: b.server.MariaDB,
	}
	var entries []contest.Entry
	for _, count := range t.filters {
		for _, name := range t.engines {
			e, err := open[name](ctx, batch, set.Filters[:count])
			if err != nil {
				return nil, fmt.Errorf("set up %s: %w", name, err)
			}
			defer e.Close()
			entries = append(entries, contest.Entry{Set: fmt.Sprint(count, " filters"), Name: name, Engine: e})
		}
	}
	scores, err := contest.Run(ctx, entries, schedule)
	if err != nil {
		return nil, err
	}
	var costs []cost
	for i, count := range t.filters {
		c := t.cost(count, scores[i*len(t.engines):])
		if c.results == 0 && count > 1 { // a lone filter may well match nothing
			return nil, fmt.Errorf("%d filters gave no rows, so nothing was compared", count)
		}
		costs = append(costs, c)
	}
	b.costs = append(b.costs, costs...)
	return costs, nil
}

// shrunk keeps enough filters for some to be made by nudging.
func (t trial) shrunk() trial {
	var filters []int
	for _, count := range t.filters {
		filters = append(filters, min(count, 1200))
	}
	t.filters = filters
	return t
}

// cost takes the scores of the trial's engines, of which ours is the first.
func (t trial) cost(filters int, scores []contest.Score) cost {
	perAlert := func(d time.Duration) float64 { return d.Seconds() * 1e6 / float64(t.alerts) }
	c := cost{
		set: t.name, alerts: t.alerts, filters: filters, pieces: scores[0].Pieces,
		results: float64(scores[0].Rows) / float64(t.alerts), whole: perAlert(scores[0].Whole), sql: map[string]float64{},
	}
	for i, name := range t.engines {
		c.sql[name] = perAlert(scores[i].SQL)
	}
	return c
}
