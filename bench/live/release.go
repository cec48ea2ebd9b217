package live

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/skysieve/skysieve/bench/pairs"
	"github.com/skysieve/skysieve/bench/program"
	"github.com/skysieve/skysieve/bench/report"
)

// ThroughputAgainstRelease compares the worker's processor time for an alert with the release's, as Throughput measures it.
func (r *Rig) ThroughputAgainstRelease(ctx context.Context) ([]report.Row, error) {
	all, err := r.drainBesideRelease(ctx, someFilters, 40_000)
	if err != nil {
		return nil, err
	}
	worker := pairs.Compare(all, workerCost)
	return []report.Row{
		{What: "Against the release, 1,000 filters: the worker's time an alert", Measured: worker.String(), Target: "at least 2.5×", Met: worker.Lead >= 2.5},
		{What: "The same runs: Kafka's time an alert", Measured: pairs.Compare(all, brokerCost).String()},
		{What: "The same runs: the time from one alert to the next", Measured: pairs.Compare(all, interval).String()},
	}, nil
}

// CrowdAgainstRelease compares the rate with the release's, as Crowd measures it.
func (r *Rig) CrowdAgainstRelease(ctx context.Context) ([]report.Row, error) {
	all, err := r.drainBesideRelease(ctx, manyFilters, 20_000)
	if err != nil {
		return nil, err
	}
	pace := pairs.Compare(all, interval)
	return []report.Row{
		{What: "Against the release, 10,000 filters: the time from one alert to the next", Measured: pace.String(), Target: "at least 3×", Met: pace.Lead >= 3},
		{What: "The same runs: the worker's time an alert", Measured: pairs.Compare(all, workerCost).String()},
		{What: "The same runs: Kafka's time an alert", Measured: pairs.Compare(all, brokerCost).String()},
	}, nil
}

func workerCost(d drainResult) float64 { return d.cost }
func brokerCost(d drainResult) float64 { return d.brokerCost }
func interval(d drainResult) float64   { return 1e6 / d.rate }

// drainBesideRelease has the workers of the two builds take turns at equal backlogs. Each build has servers of its own,
// which are idle during the other's turn.
func (r *Rig) drainBesideRelease(ctx context.Context, filters, alerts int) (all []pairs.Pair[drainResult], _ error) {
	source, err := program.CheckOutRelease(ctx, filepath.Join(r.scratch, "release"))
	if err != nil {
		return nil, err
	}
	release, err := build(ctx, *r, source)
	if err != nil {
		return nil, err
	}
	defer release.Close()
	_, err = release.onStack(ctx, filters, func(theirs *stack, ctx context.Context) ([]report.Row, error) {
		return r.onStack(ctx, filters, func(ours *stack, ctx context.Context) (_ []report.Row, err error) {
			if _, err = drainInTurns(ctx, ours, theirs, 1, r.size(alerts/4)); err == nil { // this warms the brokers up
				all, err = drainInTurns(ctx, ours, theirs, 3, r.size(alerts))
			}
			return nil, err
		})
	})
	return all, err
}

func drainInTurns(ctx context.Context, ours, theirs *stack, turns, alerts int) ([]pairs.Pair[drainResult], error) {
	all, err := pairs.Run(turns,
		func() (drainResult, error) { return ours.drain(ctx, alerts, nothing) },
		func() (drainResult, error) { return theirs.drain(ctx, alerts, nothing) })
	if a, b := ours.subscriber.total(), theirs.subscriber.total(); err == nil && a != b {
		err = fmt.Errorf("the present code sent %d notifications, and the release %d", a, b)
	}
	return all, err
}
