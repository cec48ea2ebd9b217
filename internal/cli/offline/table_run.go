package offline

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/exec/stateful"
	"github.com/skysieve/skysieve/internal/infra/connector"
	"github.com/skysieve/skysieve/internal/store/source"
)

// This file puts the writing of tables around the reading of a run's input.

// maxReportedRejections bounds the refused rows that are shown. All of them are counted.
const maxReportedRejections = 100

// readAndWrite opens the tables that the job fills, runs its queries, and commits their rows.
func (r *run) readAndWrite(ctx context.Context) error {
	r.tables = &tableWriter{ctx: context.WithoutCancel(ctx), reject: r.reject, writers: map[*engine.Filter]stateful.TableWriter{}}
	defer r.tables.close()
	if r.Why == "" {
		if err := r.openTables(ctx); err != nil {
			return err
		}
	}

	group, readCtx := errgroup.WithContext(ctx)
	readCtx, stopCommitting := context.WithCancel(readCtx)
	defer stopCommitting()
	group.Go(func() error { return r.tables.commitWhenDue(readCtx) })
	readErr := r.readAll(readCtx)
	stopCommitting()
	if err := group.Wait(); err != nil {
		return err
	}
	switch {
	case readErr == nil:
		return r.tables.commitAll(!r.summary.Stopped)
	case ctx.Err() != nil && errors.Is(readErr, ctx.Err()):
		return r.interruption()
	}
	return readErr
}

// openTables opens every table before anything is read or written, so that a wrong address is found at once.
// It then commits the rows of INSERT ... VALUES, so that the queries can read them.
func (r *run) openTables(ctx context.Context) error {
	open := func(table *source.Source) (*openTable, error) {
		return r.tables.open(ctx, table, r.job.access(table), connector.SinkConfig{Console: r.Rows, ErrorConsole: r.ErrorConsole})
	}
	for _, job := range r.work.jobs {
		for i, sink := range job.Graph.Sinks {
			table := r.job.tableOf(sink)
			if table == nil {
				continue
			}
			t, err := open(table)
			if err != nil {
				return err
			}
			r.tables.writers[job.Sinks[i]] = r.tables.writerFor(t, sink.Columns)
		}
	}
	for _, in := range r.job.insertions {
		t, err := open(in.table)
		if err != nil {
			return err
		}
		for _, row := range in.rows {
			t.insert(row)
		}
	}
	written, err := r.tables.flushAll()
	if err != nil {
		return err
	}
	r.summary.Results += written
	return r.tables.commitWhere(func(t *openTable) bool { return t.written > t.committed }, false)
}

func (r *run) reject(table string, row []byte, cause error) {
	r.summary.Rejected++
	switch {
	case r.summary.Rejected <= maxReportedRejections:
		r.Report(fmt.Sprintf("%s refused the row %.300s: %s", table, row, strings.ReplaceAll(cause.Error(), "\n", "; ")))
	case r.summary.Rejected == maxReportedRejections+1:
		r.Report("further rows that are refused are only counted")
	}
}

// interruption is the error of a run that was stopped before the end of input that has one. It says what the tables are left with.
func (r *run) interruption() error {
	message := "stopped before the end of the input"
	for _, t := range r.tables.tables {
		if !t.External.SelfContained {
			message += fmt.Sprintf("; rows committed to %s: %d", t.Stream.Name, t.committed)
		}
	}
	return errors.New(message)
}
