package stateful

import (
	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/exec/engine"
)

// Splitter makes log records from what the engine found in one stream.
type Splitter struct {
	// Files is set if the input comes from files. All of it is then one sequence, whichever file it is from.
	Files bool
	// Partitions lists all the partitions of the stream.
	Partitions []batch.Partition
}

// Split removes the results of source filters from an outcome, and returns them as one log record for each owner.
// The records also say how far the batch went in each partition.
func (s *Splitter) Split(o *engine.Outcome) []*LogRecord {
	if !o.FeedsState() {
		return nil
	}
	b := newLogBuilder(s.Partitions)
	partitions := make([]int32, len(o.Batch)) // for each alert, an index into LogRecord.Places
	for i := range o.Batch {
		origin := &o.Batch[i].Origin
		if i > 0 && origin.Partition == o.Batch[i-1].Origin.Partition && origin.Topic == o.Batch[i-1].Origin.Topic {
			partitions[i] = partitions[i-1]
		} else {
			partitions[i] = b.partitionIndex(origin.Topic, origin.Partition)
		}
	}
	timelines := map[string]*timeline{} // by the column that gives the event time
	for column, times := range o.Times {
		timelines[column] = s.newTimeline(o.Batch, partitions, times)
	}

	o.Results = moveRows(b, o.Results, partitions, timelines)

	for _, f := range o.Timed {
		rec, source := b.recordFor(f)
		for _, progress := range timelines[f.Source.Time].progress {
			progress.Tap = source
			rec.Marks = append(rec.Marks, progress)
		}
	}
	for _, f := range b.sources {
		rec, source := b.recordFor(f)
		b.addTimeline(rec, source, timelines[f.Source.Time], len(o.Timed) == 0)
	}
	return b.finish()
}

// moveRows adds the results of source filters to the builder's records, and returns the others.
func moveRows(b *logBuilder, results []engine.Result, partitions []int32, timelines map[string]*timeline) (others []engine.Result) {
	// These are those of the previous row. Most rows have the same filter as that.
	var (
		filter       *engine.Filter
		alert        *batch.Alert
		rec          *LogRecord
		t            *timeline
		tap, ordinal int32
	)
	others = results[:0]
	for i := range results {
		r := &results[i]
		if r.Filter.Source == nil {
			others = append(others, *r)
			continue
		}
		ordinal++
		if r.Filter != filter || r.Alert != alert {
			ordinal = 0
		}
		if r.Filter != filter {
			rec, tap = b.recordFor(r.Filter)
			t = timelines[r.Filter.Source.Time]
		}
		filter, alert = r.Filter, r.Alert
		if rec.Rows == nil && len(b.records) == 1 { // there is often only one owner
			rec.Rows = make([]SourceRow, 0, min(len(results)-i, 2*len(partitions)))
		}
		rec.Rows = append(rec.Rows, SourceRow{
			Tap:     tap,
			Place:   partitions[r.Place],
			Offset:  alert.Origin.Offset,
			Index:   int32(alert.Index),
			Ordinal: ordinal,
			Number:  int32(r.Place),
			Time:    max(t.times[r.Place], minTime),
			Clock:   alert.Clock.UnixMilli(),
			Before:  t.latestBefore[r.Place],
			Alert:   alert.ID,
			Key:     encodeMessageKey(alert.Key),
			Data:    sourceData(r),
			Gone:    alert.Deleted,
		})
	}
	return others
}

// Idle returns log records that tell source operators which partitions are idle.
// idle has, for each such partition, the offset from which it was found to have no records.
func (s *Splitter) Idle(sources []*engine.Filter, idle map[batch.Partition]int64) []*LogRecord {
	b := newLogBuilder(s.Partitions)
	for _, f := range sources {
		for _, partition := range s.Partitions {
			next, ok := idle[partition]
			if !ok {
				continue
			}
			rec, source := b.recordFor(f)
			index := b.partitionIndex(partition.Topic, partition.Partition)
			rec.Marks = append(rec.Marks, SourceProgress{Tap: source, Place: index, Next: next, Quiet: true})
		}
	}
	return b.finish()
}

// encodeMessageKey returns the key of a message as the key of a row.
func encodeMessageKey(key string) string {
	if key == "" {
		return ""
	}
	return encode(value.String(key))
}

// sourceData returns the encoded columns of a source filter's result.
func sourceData(r *engine.Result) string {
	if r.ID != "" {
		// The source is a whole filter, and its job only drops repeats.
		return encodeFilterResult(*r)
	}
	return string(r.Row)
}

// timeline has the event times of a batch, according to one time column.
type timeline struct {
	// times has the event time of each alert.
	times []int64
	// latestBefore has, for each alert, the latest plausible time among the earlier alerts of its partition.
	latestBefore []int64
	// progress has an entry for each partition of the batch. Its Tap is not set.
	progress []SourceProgress
	readings []Reading
}

// timeRun counts the consecutive alerts of a partition that have the same event time, as all those of one image do.
type timeRun struct {
	time  int64
	count int
}

// needs takes the partition's next reading, and reports whether the partition's clock needs it.
// Two equal times settle the clock, unless they are ahead of their arrival.
func (run *timeRun) needs(r Reading) bool {
	if r.Time > r.Clock {
		*run = timeRun{}
		return true
	}
	if r.Time != run.time {
		*run = timeRun{time: r.Time}
	}
	run.count++
	return run.count <= 2
}

func (s *Splitter) newTimeline(alerts []batch.Alert, partitions []int32, times []int64) *timeline {
	t := &timeline{times: times, latestBefore: make([]int64, len(times)), readings: make([]Reading, 0, len(times))}
	entries := map[int32]int{} // for each partition, an index into t.progress
	var runs []timeRun         // for each entry
	entry := 0
	for i := range alerts {
		alert := &alerts[i]
		partition := partitions[i]
		if s.Files {
			partition = 0
		}
		ok := i > 0 && t.progress[entry].Place == partition
		if !ok {
			entry, ok = entries[partition]
		}
		if !ok {
			entry = len(t.progress)
			entries[partition] = entry
			t.progress = append(t.progress, SourceProgress{Place: partition, First: alert.Origin.Offset, Earliest: minTime, Latest: minTime})
			runs = append(runs, timeRun{})
		}
		reading := Reading{
			Number: int32(i), Place: partitions[i], Offset: alert.Origin.Offset, Index: int32(alert.Index),
			Time: max(times[i], minTime), Clock: alert.Clock.UnixMilli(),
		}
		if runs[entry].needs(reading) {
			t.readings = append(t.readings, reading)
		}
		p := &t.progress[entry]
		t.latestBefore[i] = p.Latest
		p.Latest = max(p.Latest, plausibleTime(times[i], reading.Clock))
		p.Next = alert.Origin.Offset + 1
		if p.Earliest == minTime {
			p.Earliest = p.Latest
		}
	}
	return t
}
