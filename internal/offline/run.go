package offline

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"iter"
	"strings"
	"time"

	"github.com/skysieve/skysieve/internal/batch"
	"github.com/skysieve/skysieve/internal/catalog"
	"github.com/skysieve/skysieve/internal/engine"
	"github.com/skysieve/skysieve/internal/files"
	"github.com/skysieve/skysieve/internal/source"
	"github.com/skysieve/skysieve/internal/value"
)

// Options say how a job runs, and where its output goes.
type Options struct {
	// Now, if set, is the clock for every alert.
	Now time.Time
	// Envelope wraps each row with its query's name and its id.
	Envelope bool
	Rows     io.Writer
	// Progress is written all bytes that are read, from another goroutine than the rest.
	Progress io.Writer
	// Report is told of each problem, and of files that are passed over.
	Report func(message string)
}

// Summary counts what a job did.
type Summary struct {
	Alerts, Results int
	// Unreadable counts files and records. Unanswered counts, over all queries, the alerts that got no answer.
	Unreadable, Unanswered int
	// Gaps tell of tables that a query read, and that had nothing in them.
	Gaps []string
}

type run struct {
	Options
	Summary
	started time.Time
	rows    *bufio.Writer
	filled  map[*catalog.Stream]map[string]bool
}

// Run reads the inputs in order, and goes on past what is unreadable. An error means that it had to stop.
func (j *Job) Run(ctx context.Context, opts Options) (Summary, error) {
	r := &run{Options: opts, started: time.Now(), rows: bufio.NewWriterSize(opts.Rows, 64<<10), filled: map[*catalog.Stream]map[string]bool{}}
	pools, filters := map[*source.Source]*engine.Pool{}, map[*source.Source][]*engine.Filter{}
	for _, src := range j.read() {
		opts := src.Engine
		opts.Reference, r.filled[src.Stream] = func(func(string) bool) (any, error) { return &j.reference, nil }, map[string]bool{}
		pools[src] = engine.NewPool(src.Stream, opts)
		defer pools[src].Close()
		filters[src] = j.filters(src)
	}
	for _, in := range j.inputs {
		for _, src := range in.sources {
			loads := func(context.Context) iter.Seq[*engine.Load] { return r.loads(in.listing, src, filters[src]) }
			if err := pools[src].Run(ctx, loads, func(o *engine.Outcome) error { return r.write(src.Stream, o) }); err != nil {
				return r.Summary, err
			}
		}
	}
	r.Gaps = r.gaps(j)
	return r.Summary, nil
}

// gaps says each thing once, however many queries it concerns.
func (r *run) gaps(j *Job) (gaps []string) {
	queries := map[string][]string{}
	for _, q := range j.queries {
		filled := r.filled[q.plan.Stream]
		for _, gap := range q.plan.Gaps(func(table string) bool { return filled[table] || len(filled) == 0 }, j.reference.Has) {
			if queries[gap] = append(queries[gap], q.name); len(queries[gap]) == 1 {
				gaps = append(gaps, gap)
			}
		}
	}
	for i, gap := range gaps {
		if gaps[i] = queries[gap][0] + ": " + gap; len(queries[gap]) > 1 {
			gaps[i] = fmt.Sprintf("%s and %d more: %s", queries[gap][0], len(queries[gap])-1, gap)
		}
	}
	return gaps
}

func (r *run) loads(listing *files.Listing, src *source.Source, filters []*engine.Filter) iter.Seq[*engine.Load] {
	now := r.Now
	if now.IsZero() && src.Stream.Identity == nil {
		now = r.started // such a record has no time of its own
	}
	return func(yield func(*engine.Load) bool) {
		load := &engine.Load{Filters: filters}
		for _, file := range listing.Files {
			for m, err := range file.Messages(r.Progress) {
				m.Time = now
				if load.Add(m, err); load.Room(src.Engine.Limits) > 0 {
					continue
				} else if !yield(load) {
					return
				}
				load = &engine.Load{Filters: filters}
			}
		}
		yield(load)
	}
}

func (r *run) unreadable(origin batch.Origin, err error) {
	if files.IsFailure(err) {
		r.Unreadable++
	}
	r.Report(fmt.Sprintf("%s: %s", files.Where(origin), strings.ReplaceAll(err.Error(), "\n", "; ")))
}

func (r *run) write(stream *catalog.Stream, o *engine.Outcome) error {
	for _, table := range o.Filled {
		r.filled[stream][table] = true
	}
	r.Alerts += o.Alerts
	r.Results += len(o.Results)
	for _, u := range o.Unreadable {
		r.unreadable(u.Message.Origin, u.Err)
	}
	for _, f := range o.Failures {
		r.Unanswered += len(f.Alerts)
		others := ""
		if n := len(f.Alerts) - 1; n > 0 {
			others = fmt.Sprintf(" and %d more", n)
		}
		r.Report(fmt.Sprintf("%s gave no answer for %s%s: %v", f.Filter.Name, files.Where(f.Alerts[0].Origin), others, f.Err))
	}
	for _, result := range o.Results {
		line := r.rows.AvailableBuffer()
		if r.Envelope {
			line = AppendEnvelope(line, result.Filter.Name, result.ID, result.Message())
		} else {
			line = append(line, result.Message()...)
		}
		if _, err := r.rows.Write(append(line, '\n')); err != nil {
			break // Flush gives it again
		}
	}
	if err := r.rows.Flush(); err != nil {
		return fmt.Errorf("write results: %w", err)
	}
	return nil
}

// AppendEnvelope appends a row with its query's name and its id.
func AppendEnvelope(dst []byte, name, id string, row []byte) []byte {
	dst = value.AppendJSONString(append(dst, `{"name":`...), name)
	dst = value.AppendJSONString(append(dst, `,"id":`...), id)
	return append(append(append(dst, `,"row":`...), row...), '}')
}
