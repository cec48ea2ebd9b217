package worker

import (
	"fmt"
	"maps"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/store/usage"
)

// reportLagEvery is how often owners are told how far their filters are behind.
const reportLagEvery = time.Second

var (
	behindFilters = promauto.NewGaugeVec(prometheus.GaugeOpts{
		Name: "skysieve_behind_filters",
		Help: "Filters that are behind the stream in this worker, because they are over their owner's share of processor time or wait for data.",
	}, []string{"stream"})
	behindRecords = promauto.NewGaugeVec(prometheus.GaugeOpts{
		Name: "skysieve_behind_records",
		Help: "Records that the filter which is furthest behind has yet to be run over, in this worker's partitions.",
	}, []string{"stream"})
)

func observeBehind(stream string, filters int, records int64) {
	behindFilters.WithLabelValues(stream).Set(float64(filters))
	behindRecords.WithLabelValues(stream).Set(float64(records))
}

// reportLags adds to the round's usage counts how far each filter is behind. That a filter has caught up is reported at once.
func (u *catchUp) reportLags() {
	due := u.checkIsDue()
	lags := map[engine.Unit]int64{}
	behind := map[string]bool{} // by UID
	for _, p := range u.cursors.partitions {
		for _, c := range p.cursors {
			lag := c.lag()
			if c.Done || u.isAsLateAsUsual(c) {
				lag = 0
			}
			if lag > 0 {
				lags[c.Unit] += lag
				for _, f := range u.filters().at(c) {
					behind[f.UID] = true
				}
			}
			if p.end != unknownOffset && (lag > 0 && due || lag == 0 && c.reported) {
				u.reportLag(c, lag)
			}
		}
	}
	if due {
		u.checkedAt = time.Now()
		maps.DeleteFunc(u.servedAt, func(unit engine.Unit, _ time.Time) bool { return lags[unit] == 0 })
	}
	furthest := int64(0)
	for _, lag := range lags {
		furthest = max(furthest, lag)
	}
	u.lagging = len(lags) > 0
	observeBehind(u.task.name, len(behind), furthest)
}

// isAsLateAsUsual reports whether a cursor is that of a unit which reads the archive, and which is only the usual moment behind.
func (u *catchUp) isAsLateAsUsual(c *cursor) bool {
	surveys := u.filters().waitsFor[c.Unit]
	return surveys != nil && c.lag() <= rejoinRecords && c.stalls == 0 && u.lateArchiver(c, surveys) == nil
}

func (u *catchUp) reportLag(c *cursor, records int64) {
	filters := u.filters().at(c)
	if filters == nil {
		filters = u.waitingAt(c)
	}
	lag := usage.Lag{Records: records, Oldest: c.Time.UTC(), Cost: c.pace.cost, Share: u.task.cfg.UserShare, Starting: c.Start != nil}
	if c.Time.IsZero() { // it has yet to read its first record
		lag.Oldest = c.movedAt.UTC()
	}
	surveys := u.filters().waitsFor[c.Unit]
	switch late := u.lateArchiver(c, surveys); {
	case late != nil:
		lag.WaitedFor = "the archive has not yet stored the latest alerts of " + late.Stream.Name
		lag.Stalled = true
	case c.waitedFor != nil:
		lag.WaitedFor = fmt.Sprintf("%.400s", c.waitedFor)
		lag.Stalled = c.stalls > 0
	case surveys != nil:
		lag.WaitedFor = "the archive must store each alert before the filter can run"
	}
	for _, f := range filters {
		u.task.counters.SetLag(f.UID, c.in.Partition, lag)
	}
	c.reported = records > 0
}
