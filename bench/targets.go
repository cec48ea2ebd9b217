package main

import (
	"context"
	"fmt"

	"github.com/skysieve/skysieve/bench/report"
	"github.com/skysieve/skysieve/bench/workload"
)

// generated is the number of filters in a set that is made from templates.
const generated = 300

func (b *bench) scaling(ctx context.Context) ([]report.Row, error) {
	costs, err := b.measure(ctx, scenario{"ZTF, scaling", workload.Fixed, 1000, []int{1, 1000, 10_000}, []string{ours, sqlite}})
	if err != nil {
		return nil, err
	}
	one, thousand, most := costs[0], costs[1], costs[2]
	added, scansAdd := thousand.whole-one.whole, thousand.sql[sqlite]-one.sql[sqlite]
	growth := most.whole / thousand.whole
	return []report.Row{{
		What:     "Whole path: what 999 further filters add, against plain SQLite scans",
		Measured: fmt.Sprintf("%.2f× (%.1f against %.1f µs)", added/scansAdd, added, scansAdd),
		Target:   "at most 0.25×", Met: added <= scansAdd/4,
	}, {
		What:     "Whole path, 1,000 filters",
		Measured: fmt.Sprintf("%.1f µs an alert", thousand.whole),
		Target:   "about 40 µs", Met: thousand.whole <= 40,
	}, {
		What:     "Whole path: 10,000 filters against 1,000",
		Measured: fmt.Sprintf("%.1f× (%.1f µs an alert)", growth, most.whole),
		Target:   "at most 5×", Met: growth <= 5,
	}}, nil
}

func (b *bench) fixed(ctx context.Context) ([]report.Row, error) {
	return b.againstPeers(ctx, scenario{"ZTF", workload.Fixed, 1000, []int{1000}, allEngines}, 6)
}

func (b *bench) large(ctx context.Context) ([]report.Row, error) {
	return b.againstPeers(ctx, scenario{"ZTF, large batch", workload.Fixed, 10_000, []int{1000}, allEngines}, 2)
}

func (b *bench) recurring(ctx context.Context) ([]report.Row, error) {
	return b.againstPeers(ctx, scenario{"ZTF, recurring objects", workload.Recurring, 1000, []int{1000}, allEngines}, 0)
}

func (b *bench) rubin(ctx context.Context) ([]report.Row, error) {
	return b.againstPeers(ctx, scenario{"Rubin, long histories", workload.Rubin, 1000, []int{generated}, allEngines}, 6)
}

func (b *bench) sherlock(ctx context.Context) ([]report.Row, error) {
	return b.againstPeers(ctx, scenario{"JSON, Sherlock joins", workload.Sherlock, 1000, []int{generated}, allEngines}, 0)
}

func (b *bench) curves(ctx context.Context) ([]report.Row, error) {
	return b.againstPeers(ctx, scenario{"ZTF, light-curve subqueries", workload.Curves, 1000, []int{generated}, allEngines}, 6)
}

// againstPeers reports how many times faster skysieve's SQL stage is than the fastest other engine. A target of 0 means that
// there is no target.
func (b *bench) againstPeers(ctx context.Context, s scenario, target float64) ([]report.Row, error) {
	costs, err := b.measure(ctx, s)
	if err != nil {
		return nil, err
	}
	peer, lead := costs[0].bestPeer()
	row := report.Row{What: "SQL stage against the best peer: " + s.name, Measured: fmt.Sprintf("%.2f× as fast as %s", lead, peer)}
	if target > 0 {
		row.Target, row.Met = fmt.Sprintf("at least %g×", target), lead >= target
	}
	return []report.Row{row}, nil
}

func (b *bench) opaque(ctx context.Context) ([]report.Row, error) {
	costs, err := b.measure(ctx, scenario{"ZTF, nothing to prune", workload.Opaque, 1000, []int{generated}, allEngines})
	if err != nil {
		return nil, err
	}
	ratio := costs[0].sql[ours] / costs[0].sql[sqlite]
	return []report.Row{{
		What:     "SQL stage against plain SQLite scans, with nothing to prune",
		Measured: fmt.Sprintf("%.2f× the time", ratio),
		Target:   "at most 1.1×", Met: ratio <= 1.1,
	}}, nil
}
