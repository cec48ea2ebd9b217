package offline

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/exec/pipeline"
	"github.com/skysieve/skysieve/internal/exec/stateful"
	"github.com/skysieve/skysieve/internal/format/files"
	"github.com/skysieve/skysieve/internal/service/diagnose"
	"github.com/skysieve/skysieve/internal/store/source"
)

// Options say how a job runs, and where its output goes.
type Options struct {
	// Now, if set, is the clock for every alert.
	Now time.Time
	// Envelope wraps each row with its query's name and its id.
	Envelope bool
	// Final prints only the rows of a view that are left at the end of the input, and not each change.
	// It is implied if all the input is bounded tables of connectors, unless Envelope is set.
	Final bool
	// Why, if set, is an object. Each query then explains its answers for that, in place of giving rows.
	Why  string
	Rows io.Writer
	// ErrorConsole is for the tables that print to standard error. If it is nil, they print to Rows as the others do.
	ErrorConsole io.Writer
	// Progress receives a copy of all bytes that are read. It is called from another goroutine than Rows and Report.
	Progress io.Writer
	// Report is called with each problem, and with each file that is skipped.
	Report func(message string)
}

// Summary counts what a job did.
type Summary struct {
	Alerts, Results int
	// Unreadable counts files and records. Unanswered counts, over all queries, the alerts that got no answer.
	Unreadable, Unanswered int
	// Rejected counts the rows that tables have refused.
	Rejected int
	// Stopped is set if the job read a table that has no end, until it was told to stop.
	Stopped bool
	// Warnings are warnings that results may be missing: a table that a query read was empty, or rows came too late.
	Warnings []string
	// Reasons answer Options.Why.
	Reasons []Reasons
}

// run is one execution of a job.
type run struct {
	Options
	summary   Summary
	job       *Job
	work      work
	started   time.Time
	out       *bufio.Writer
	tables    *tableWriter
	pipelines map[*source.Source]*pipeline.Pipeline
	// filled has, by each stream's name, the tables for which some message has had records.
	filled map[string]map[string]bool
	whys   []*diagnose.Why
	doubts map[string]engine.Doubts // by query

	// These are for stateful queries.
	state   *pipeline.LocalState
	views   map[string]*stateful.View // those that a pull query reads, by lower-case name
	late    map[string]*lateRows      // by query
	ahead   map[string]*aheadRecords  // by query
	stopped map[*engine.Filter]bool
	left    finalRows
	// hiddenDeletes counts the deletes that were not printed, because without an envelope they would look like rows.
	hiddenDeletes int
	// printedBareUpsert is set once a row that a later one may replace has been printed without an envelope.
	printedBareUpsert bool
}

func (j *Job) newRun(opts Options) *run {
	return &run{
		Options:   opts,
		job:       j,
		started:   time.Now(),
		out:       bufio.NewWriterSize(opts.Rows, 64<<10),
		pipelines: map[*source.Source]*pipeline.Pipeline{},
		filled:    map[string]map[string]bool{},
		doubts:    map[string]engine.Doubts{},
		views:     map[string]*stateful.View{},
		late:      map[string]*lateRows{},
		ahead:     map[string]*aheadRecords{},
		stopped:   map[*engine.Filter]bool{},
	}
}

// Run reads the inputs, and goes on past what is unreadable. An error means that it had to stop.
// If a table has no end, Run reads until ctx is done. That is no error, and what has been read by then is committed.
func (j *Job) Run(ctx context.Context, opts Options) (Summary, error) {
	r := j.newRun(opts)
	defer r.closeViews()
	var err error
	if opts.Why != "" {
		r.work, err = r.whyWork()
	} else {
		r.work, err = j.work()
	}
	if err != nil {
		return r.summary, err
	}
	r.Final = r.Final || !r.Envelope && j.readsOnlyBoundedTables()
	err = r.readAndWrite(ctx)
	if err == nil {
		err = r.print(r.left.all())
	}
	if err == nil && opts.Why == "" {
		err = r.answerPulls()
	}
	r.collectReasons()
	r.summary.Warnings = slices.Concat(r.emptyTableWarnings(), r.doubtWarnings(), r.stateWarnings())
	return r.summary, err
}

// readAll runs the queries over all inputs. It first reads, in the order given, the streams whose order in time does not matter.
// Those that feed stateful queries by event time are then read side by side, so that a join sees them as it would have live.
// Tables that have no end come last.
func (r *run) readAll(ctx context.Context) error {
	for src := range r.work.filters {
		opts := src.Engine
		opts.Reference = func(func(string) bool) (any, error) { return &r.job.reference, nil }
		r.pipelines[src] = pipeline.New(src.Stream, opts, cores())
		defer r.pipelines[src].Close()
		r.filled[src.Stream.Name] = map[string]bool{}
	}
	r.state = r.newState()
	defer r.state.Close()
	if err := r.state.Start(r.work.jobs...); err != nil {
		return err
	}

	endless := slices.DeleteFunc(r.job.sourcesRead(), func(src *source.Source) bool { return !isEndless(src) || r.pipelines[src] == nil })
	sources := slices.DeleteFunc(r.job.sourcesRead(), isEndless)
	timed := slices.DeleteFunc(slices.Clone(sources), func(src *source.Source) bool { return !r.feedsStateByTime(src) })
	for _, in := range r.job.allInputs() {
		for _, src := range in.sources {
			if slices.Contains(timed, src) || r.pipelines[src] == nil {
				continue
			}
			if err := r.read(ctx, in.listing, src, r.state.Process); err != nil {
				return err
			}
		}
	}
	if err := r.mergeByTime(ctx, timed); err != nil {
		return err
	}
	for _, src := range sources {
		if err := r.state.End(src.Stream.Name); err != nil {
			return err
		}
	}
	if err := r.state.Flush(); err != nil || len(endless) == 0 {
		return err
	}
	r.summary.Stopped = true
	return r.follow(ctx, endless)
}

// cores returns how many batches are filtered at once. With one core, handing each to other goroutines would only cost time.
func cores() int {
	if pipeline.AllCores() == 1 {
		return pipeline.Inline
	}
	return pipeline.AllCores()
}

func (r *run) feedsStateByTime(src *source.Source) bool {
	hasEventTime := src.Stream.Identity != nil || src.Stream.Time != nil
	return hasEventTime && slices.ContainsFunc(r.work.filters[src], func(f *engine.Filter) bool { return f.Source != nil })
}

// read runs a stream's pipeline over some files, or over its table. It passes the rows for stateful queries to state.
func (r *run) read(ctx context.Context, listing *files.Listing, src *source.Source, state func([]*stateful.LogRecord) error) error {
	sink := r.pipelineSink(src, state)
	if src.External != nil {
		return r.readTable(ctx, src, sink)
	}
	input := pipeline.FromSeq(r.messages(ctx, listing, src), r.work.filters[src], src.Engine.Limits)
	return cmp.Or(r.pipelines[src].Run(ctx, input, sink), ctx.Err())
}

// pipelineSink returns a sink that prints or writes a stream's results.
func (r *run) pipelineSink(src *source.Source, state func([]*stateful.LogRecord) error) pipeline.Sink {
	results := func(o *engine.Outcome) error {
		for _, table := range o.Filled {
			r.filled[src.Stream.Name][table] = true
		}
		for _, why := range r.whys {
			why.Add(o)
		}
		return r.write(o)
	}
	return pipeline.Sink{Results: results, State: state}
}

// messages yields the messages of some files, with the run's clock as their time of arrival. With no listing, it yields the inserted rows.
func (r *run) messages(ctx context.Context, listing *files.Listing, src *source.Source) iter.Seq2[batch.Message, error] {
	now := r.Now
	if now.IsZero() && src.Stream.Identity == nil {
		now = r.started // a survey's alert can use its time of observation, but a declared stream's record has none
	}
	return func(yield func(batch.Message, error) bool) {
		if listing == nil {
			for _, m := range r.job.inserted[src.Stream.Topic] {
				if m.Time.IsZero() {
					m.Time = now
				}
				if !yield(m, nil) {
					return
				}
			}
			return
		}
		scan := sync.OnceValue(func() batch.Scan { return engine.ScanOf(src.Stream, r.work.filters[src]) })
		for _, file := range listing.Files {
			messages := file.Messages(r.Progress)
			if src.Stream.Identity == nil {
				messages = file.Rows(r.Progress, src.Stream.Tables[0], scan)
			}
			for m, err := range messages {
				m.Time = now
				if ctx.Err() != nil || !yield(m, err) {
					return
				}
			}
		}
	}
}
