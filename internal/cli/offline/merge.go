package offline

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/skysieve/skysieve/internal/exec/stateful"
	"github.com/skysieve/skysieve/internal/store/source"
)

// cursor is the merge's position in one stream.
type cursor struct {
	stream string
	next   func() (*stateful.LogRecord, error, bool)
	// current has the rows of its record that have not been applied yet. It is nil at the end of the stream.
	current *stateful.LogRecord
}

// time returns the event time of the cursor's next row.
func (c *cursor) time() int64 { return c.current.Rows[0].Time }

// mergeByTime reads several streams side by side, and gives the stateful queries their rows in order of event time.
func (r *run) mergeByTime(ctx context.Context, sources []*source.Source) error {
	var cursors []*cursor
	for _, src := range sources {
		next, stop := iter.Pull2(r.logRecords(ctx, src))
		defer stop()
		cursors = append(cursors, &cursor{stream: src.Stream.Name, next: next})
	}
	for {
		for _, c := range cursors {
			if err := r.refill(c); err != nil {
				return err
			}
		}
		cursors = slices.DeleteFunc(cursors, func(c *cursor) bool { return c.current == nil })
		if len(cursors) == 0 {
			return nil
		}
		earliest := slices.MinFunc(cursors, func(a, b *cursor) int { return cmp.Compare(a.time(), b.time()) })
		part := earliest.current.TakeRows(earliest.rowsBefore(cursors))
		if err := r.state.Apply(part); err != nil {
			return err
		}
	}
}

// rowsBefore counts the cursor's next rows that come before the next row of every other cursor.
// It counts at least one, and never parts the rows of one alert.
func (c *cursor) rowsBefore(all []*cursor) int {
	rows := c.current.Rows
	if len(all) == 1 {
		return len(rows)
	}
	for n := 1; n < len(rows); n++ {
		startsAlert := rows[n].Ordinal == 0
		overtaken := func(other *cursor) bool { return other != c && other.time() <= rows[n].Time }
		if startsAlert && slices.ContainsFunc(all, overtaken) {
			return n
		}
	}
	return len(rows)
}

// refill reads on until the cursor has some rows, or its stream has ended.
func (r *run) refill(c *cursor) error {
	for c.current == nil || len(c.current.Rows) == 0 {
		if c.current != nil {
			// All that is left of the record is its progress, which advances the watermarks.
			if err := r.state.Process([]*stateful.LogRecord{c.current}); err != nil {
				return err
			}
		}
		record, err, more := c.next()
		c.current = record
		if err != nil {
			return err
		}
		if !more {
			return r.state.End(c.stream)
		}
	}
	return nil
}

// logRecords runs a stream's pipeline over all its inputs, and yields the records that are for stateful queries.
func (r *run) logRecords(ctx context.Context, src *source.Source) iter.Seq2[*stateful.LogRecord, error] {
	errStopped := errors.New("the merge has stopped")
	return func(yield func(*stateful.LogRecord, error) bool) {
		yieldAll := func(records []*stateful.LogRecord) error {
			for _, record := range records {
				if !yield(record, nil) {
					return errStopped
				}
			}
			return nil
		}
		for _, in := range r.job.allInputs() {
			if !slices.Contains(in.sources, src) {
				continue
			}
			err := r.read(ctx, in.listing, src, yieldAll)
			if errors.Is(err, errStopped) {
				return
			}
			if err != nil {
				yield(nil, err)
				return
			}
		}
	}
}
