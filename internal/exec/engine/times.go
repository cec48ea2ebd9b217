package engine

import (
	"math"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/sql/dataflow"
)

// timeColumn returns the column from which a source operator takes its event time, if it takes it from a column.
func (e *Engine) timeColumn(source *SourceOperator) (catalog.Ref, bool) {
	if source == nil || source.Time == "" {
		return catalog.Ref{}, false
	}
	column := e.stream.Tables[0].Column(source.Time)
	return catalog.Ref{Column: column}, column >= 0
}

// recordEventTimes works out the event time that a source operator gives each alert.
// Alerts that it does not match count too, because they also advance its watermark.
func (p *pass) recordEventTimes(f *Filter) {
	if f.Source.Timed {
		p.timed = append(p.timed, f)
	}
	if p.times[f.Source.Time] != nil {
		return
	}
	times := make([]int64, len(p.alerts))
	ref, byColumn := p.timeColumn(f.Source)
	for i := range p.alerts {
		alert := &p.alerts[i]
		switch {
		case byColumn:
			times[i] = p.timeInColumn(i, ref.Column)
		case f.Source.Time == dataflow.ArrivalTime:
			times[i] = alert.Clock.UnixMilli()
		default:
			times[i] = alert.Time.UnixMilli()
		}
	}
	if p.times == nil {
		p.times = map[string][]int64{}
	}
	p.times[f.Source.Time] = times
}

// timeInColumn returns an alert's value in a column of the main table. An alert that has none is before all others.
func (p *pass) timeInColumn(alert, column int) int64 {
	row, _ := p.batch.Tables[0].Rows(alert, "")
	millis, ok := p.batch.Tables[0].Value(alert, row, column).Millis()
	if !ok {
		return math.MinInt64
	}
	return millis
}
