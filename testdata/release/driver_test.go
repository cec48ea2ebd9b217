// This file is copied into the release's own package internal/offline, by scripts/release-driver. It is not built here.

package offline

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/skysieve/skysieve/config"
	"github.com/skysieve/skysieve/internal/catalog"
	"github.com/skysieve/skysieve/internal/diag"
	"github.com/skysieve/skysieve/internal/dialect"
	"github.com/skysieve/skysieve/internal/engine"
	"github.com/skysieve/skysieve/internal/flow"
	"github.com/skysieve/skysieve/internal/source"
)

// question and answer are as in internal/cli/offline/release_test.go.
type question struct {
	SQL, Stream, Dialect string
	Declared             bool
}

type answer struct {
	Refused    string
	Shapes     []string
	Rows       []string
	Failures   int
	Checkpoint []byte
	Resumed    []string
}

// The driver runs in internal/cli/offline. It spells paths as the test there does, since they are part of the ids of results.
const releaseFolder = "../../../testdata/release/"

var (
	topics = []string{"wanted", "ztf", "lsst", "sightings", "triggers", "t"}
	clock  = time.Date(2025, 3, 1, 4, 0, 0, 0, time.UTC)
)

// TestMain answers each line of standard input on a line of standard output.
func TestMain(*testing.M) {
	in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for {
		var q question
		if in.Decode(&q) != nil {
			return
		}
		must(out.Encode(ask(q)))
	}
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func ask(q question) (a answer) {
	defer func() {
		if thrown := recover(); thrown != nil {
			a = answer{Refused: fmt.Sprint(thrown)}
		}
	}()
	j := newJob(q)
	for _, q := range j.queries {
		if q.plan != nil && q.plan.Graph != nil {
			a.Shapes = append(a.Shapes, q.plan.Graph.Shape())
		}
	}
	addInputs(j, "before")
	addInputs(j, "after")
	var rows strings.Builder
	summary, err := j.Run(context.Background(), options(&rows))
	must(err)
	a.Rows, a.Failures = lines(&rows), summary.Unanswered
	if a.Shapes != nil {
		a.Checkpoint, a.Resumed = interrupt(newJob(q))
	}
	return a
}

func newJob(q question) *Job {
	sources, err := source.Open(&config.Config{BatchSize: 1000, BatchBytes: 1 << 30, QueryTimeout: 2 * time.Second, StateBytes: 1 << 26}, nil, nil)
	must(err)
	scope, err := sources.Scope()
	must(err)
	scope.Default = q.Stream
	j := NewJob(scope)
	switch q.Dialect {
	case "lasair":
		selected, rest, _ := strings.Cut(q.SQL, " FROM ")
		tables, conditions, _ := strings.Cut(rest, " WHERE ")
		must(j.Add("", source.Definition{Lasair: &dialect.Boxes{Selected: selected, Tables: tables, Conditions: conditions}}))
	case "mysql":
		must(j.Add("", source.Definition{SQL: diag.Whole("", q.SQL), Dialect: q.Dialect}))
	default:
		if q.Declared {
			declarations, err := os.ReadFile(releaseFolder + "sources.sql")
			must(err)
			q.SQL = string(declarations) + q.SQL
		}
		must(j.AddScript(q.SQL))
	}
	return j
}

func addInputs(j *Job, folder string) {
	for _, topic := range topics {
		_ = j.AddInput(topic, []string{releaseFolder + folder + "/" + topic + ".jsonl"}) // It is no fault if no query reads the topic.
	}
}

func options(rows io.Writer) Options {
	return Options{Now: clock, Envelope: true, Rows: rows, Progress: io.Discard, Report: func(string) {}}
}

func lines(text *strings.Builder) []string {
	return strings.FieldsFunc(text.String(), func(r rune) bool { return r == '\n' })
}

// interrupt returns the checkpoint that a worker would take after the first half of the input, and the rows that follow it.
func interrupt(j *Job) (checkpoint []byte, resumed []string) {
	var rows strings.Builder
	r := &run{
		Options: options(&rows), job: j, rows: bufio.NewWriter(&rows),
		pools: map[*source.Source]*engine.Pool{}, filled: map[*catalog.Stream]map[string]bool{},
	}
	var err error
	r.work, err = j.work()
	must(err)
	for src := range r.work.filters {
		opts := src.Engine
		opts.Reference = func(func(string) bool) (any, error) { return &j.reference, nil }
		r.pools[src], r.filled[src.Stream] = engine.NewPool(src.Stream, opts), map[string]bool{}
		defer r.pools[src].Close()
	}
	must(r.start())
	defer r.machine.Close()
	read := func(folder string) {
		j.inputs = nil
		addInputs(j, folder)
		for _, in := range j.inputs {
			must(r.read(context.Background(), in.listing, in.sources[0], r.apply))
		}
	}
	read("before")
	var snapshot flow.Snapshot
	snapshot.Add("", r.machine)
	checkpoint = snapshot.Marshal()
	rows.Reset()
	read("after")
	for _, src := range j.read() {
		must(r.machine.End(src.Stream.Name))
	}
	must(r.machine.Flush())
	return checkpoint, lines(&rows)
}
