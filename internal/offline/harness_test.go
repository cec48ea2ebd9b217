package offline_test

import (
	"context"
	"io"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/config"
	"github.com/skysieve/skysieve/internal/dialect"
	"github.com/skysieve/skysieve/internal/offline"
	"github.com/skysieve/skysieve/internal/source"
)

// request is the arguments of `skysieve run`.
type request struct {
	stream, sql string
	lasair      *dialect.Boxes
	paths       []string
	schemas     []string
	batch       int
	envelope    bool
}

type output struct {
	warnings, problems, rows []string
	err                      error
}

func (r request) run(t require.TestingT) (out output) {
	if r.batch == 0 {
		r.batch = 1000
	}
	sources, err := source.Open(&config.Config{BatchSize: r.batch, BatchBytes: 1 << 30, QueryTimeout: time.Minute}, r.schemas, nil)
	require.NoError(t, err)
	scope, err := sources.Scope()
	require.NoError(t, err)
	scope.Default = r.stream
	job := offline.NewJob(scope)
	if r.lasair != nil {
		out.err = job.Add("", source.Definition{Lasair: r.lasair})
	} else {
		out.err = job.AddScript(r.sql)
	}
	if out.err != nil {
		return out
	}
	for _, w := range job.Warnings {
		out.warnings = append(out.warnings, "warning: "+w.Error())
	}
	require.NoError(t, job.AddInput("", r.paths))
	var rows strings.Builder
	_, err = job.Run(context.Background(), offline.Options{
		Envelope: r.envelope || job.Queries() > 1, Rows: &rows, Progress: io.Discard,
		Report: func(message string) { out.problems = append(out.problems, message) },
	})
	require.NoError(t, err)
	out.rows = strings.FieldsFunc(rows.String(), func(r rune) bool { return r == '\n' })
	return out
}

// mustRun returns the rows of a run in which nothing goes wrong.
func (r request) mustRun(t require.TestingT) []string {
	out := r.run(t)
	require.NoError(t, out.err)
	require.Empty(t, out.problems)
	return out.rows
}
