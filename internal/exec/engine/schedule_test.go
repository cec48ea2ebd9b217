package engine_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/exec/engine"
)

func ownedFilter(owner, uid, sql string) *engine.Filter {
	f := filter(uid, sql)
	f.Owner = owner
	return f
}

// slowFrom takes so many steps for each alert whose candid is at least first.
func slowFrom(first, steps int) string {
	return fmt.Sprintf(`SELECT candid FROM alerts WHERE (WITH RECURSIVE n(i) AS
		(SELECT 1 WHERE candid >= %d UNION ALL SELECT i + 1 FROM n WHERE i < %d) SELECT count(*) FROM n) >= 0`, first, steps)
}

// flushNumbered runs a batch whose alerts have their index as candid and as offset, and go round some partitions.
func flushNumbered(t *testing.T, e *testEngine, alerts, partitions int) *engine.Outcome {
	for n := range alerts {
		origin := batch.Origin{Topic: "t", Partition: int32(n % partitions), Offset: int64(n)}
		value := fmt.Appendf(nil, `{"objectId":"ZTFa","candidate":{"candid":%d,"jd":2460000.5}}`, n)
		require.NoError(t, e.Add(t.Context(), batch.Message{Origin: origin, Value: value}))
	}
	require.NoError(t, e.Flush())
	return e.last
}

func placesOf(o *engine.Outcome, f *engine.Filter) (places []int) {
	for _, r := range o.Results {
		if r.Filter == f {
			places = append(places, r.Place)
		}
	}
	return places
}

func TestAFilterOverItsShareIsStoppedAlone(t *testing.T) {
	e := newEngine(t, "ztf", engine.Options{})
	endless, own := ownedFilter("ann", "endless", slowFrom(3, 1<<60)), ownedFilter("ann", "own", "SELECT candid FROM alerts")
	others := ownedFilter("bob", "other", "SELECT candid FROM alerts")
	require.NoError(t, e.SetFilters([]*engine.Filter{endless, own, others}))
	e.SetSchedule(engine.Schedule{Shares: engine.NewShares(10 * time.Millisecond)})

	o := flushNumbered(t, e, 5, 1)
	require.Equal(t, map[engine.Unit]int{endless.Unit(): 3}, o.Stopped)
	require.Empty(t, o.Failures)
	require.Equal(t, []int{0, 1, 2}, placesOf(o, endless))
	require.Len(t, placesOf(o, own), 5)
	require.Len(t, placesOf(o, others), 5)
}

func TestFiltersThatProveSlowAtOnceShareOneBurst(t *testing.T) {
	const users, burst = 40, 3 * time.Millisecond
	e := newEngine(t, "ztf", engine.Options{})
	var filters []*engine.Filter
	for i := range users {
		filters = append(filters, ownedFilter(fmt.Sprint("user", i), fmt.Sprint("endless", i), slowFrom(0, 1<<60)))
	}
	require.NoError(t, e.SetFilters(filters))
	e.SetSchedule(engine.Schedule{Shares: engine.NewShares(time.Microsecond)})

	o := flushNumbered(t, e, 1, 1)
	require.Len(t, o.Stopped, users)
	bursts := slices.DeleteFunc(o.Runs, func(run engine.Run) bool { return run.Time < burst })
	require.NotEmpty(t, bursts)
	require.Less(t, len(bursts), users/2)
}

func TestAFilterIsNotRunWhereItIsBehind(t *testing.T) {
	e, f := newEngine(t, "ztf", engine.Options{}), ownedFilter("ann", "f", "SELECT candid FROM alerts")
	require.NoError(t, e.SetFilters([]*engine.Filter{f}))
	e.SetSchedule(engine.Schedule{Behind: map[engine.Unit][]batch.Partition{f.Unit(): {{Topic: "t", Partition: 1}}}})
	require.Equal(t, []int{0, 2}, placesOf(flushNumbered(t, e, 4, 2), f))
}

func TestASliceAlwaysAnswersItsFirstAlert(t *testing.T) {
	e, slow := newEngine(t, "ztf", engine.Options{}), ownedFilter("ann", "slow", slowFrom(0, 20_000))
	require.NoError(t, e.SetFilters([]*engine.Filter{slow, ownedFilter("ann", "other", "SELECT candid FROM alerts")}))
	slice := &engine.Slice{Unit: slow.Unit(), From: engine.Position{Offset: 2}, Limit: time.Microsecond, Persist: true}
	e.SetSchedule(engine.Schedule{Slice: slice})

	o := flushNumbered(t, e, 5, 1)
	require.Len(t, o.Results, 1)
	require.Equal(t, []int{2}, placesOf(o, slow))
	require.Equal(t, map[engine.Unit]int{slow.Unit(): 3}, o.Stopped)
}

func TestNarrowingGivesSourceOperatorsABatchOfTheirOwn(t *testing.T) {
	e := newEngine(t, "ztf", engine.Options{})
	source := func(owner string) *engine.Filter {
		f := ownedFilter(owner, owner, "SELECT candid FROM alerts WHERE candid <> 2")
		f.Source = &engine.SourceOperator{Timed: true}
		return f
	}
	anns, bobs := source("ann"), source("bob")
	failing := ownedFilter("ann", "failing", "SELECT json(objectId) AS x FROM alerts")
	require.NoError(t, e.SetFilters([]*engine.Filter{anns, bobs, failing}))

	outcomes := flushNumbered(t, e, 6, 2).Narrow(map[engine.Unit][]int{anns.Unit(): {0, 2, 4}, failing.Unit(): {1}})
	require.Len(t, outcomes, 2)
	own, rest := outcomes[0], outcomes[1]
	require.Len(t, own.Batch, 3)
	require.Equal(t, []int{0, 2}, placesOf(own, anns))
	require.EqualValues(t, 4, own.Results[1].Alert.Origin.Offset)
	require.Equal(t, []*engine.Filter{anns}, own.Timed)

	require.Empty(t, placesOf(rest, anns))
	require.Len(t, placesOf(rest, bobs), 5)
	require.Equal(t, []*engine.Filter{bobs}, rest.Timed)
	require.Len(t, rest.Failures, 1)
	require.EqualValues(t, 1, rest.Failures[0].Alerts[0].Origin.Offset)
	require.Equal(t, []int{3, 6, 1}, []int{rest.Runs[0].Alerts, rest.Runs[1].Alerts, rest.Runs[2].Alerts})
}

func TestAFilterThatTheIndexesRuleOutStillHasItsRun(t *testing.T) {
	e := newEngine(t, "ztf", engine.Options{})
	var filters []*engine.Filter
	for i := range 20 {
		filters = append(filters, ownedFilter("ann", fmt.Sprint(i), fmt.Sprint("SELECT candid FROM alerts WHERE candid > ", 19-i)))
	}
	require.NoError(t, e.SetFilters(filters))
	behind := filters[5]
	e.SetSchedule(engine.Schedule{Behind: map[engine.Unit][]batch.Partition{behind.Unit(): {{Topic: "t"}}}})

	o := flushNumbered(t, e, 3, 1)
	require.Len(t, o.Results, 3)
	var ran []*engine.Filter
	for _, run := range o.Runs {
		require.Equal(t, 3, run.Alerts)
		ran = append(ran, run.Filter)
	}
	require.Equal(t, slices.Delete(filters, 5, 6), ran)
}
