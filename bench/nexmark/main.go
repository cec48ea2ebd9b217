// Command nexmark runs Nexmark's queries in skysieve and in Apache Flink, on one core. It checks that their rows agree,
// and prints their processor time for an event as a Markdown table. Run it from the folder bench. docs/performance.md has its method.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"math"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/skysieve/skysieve/bench/program"
	"github.com/skysieve/skysieve/bench/report"
)

type settings struct {
	shared, python, binary, backend string
	queries                         []string
	events, checked, laps           int
}

func main() {
	s := settings{shared: os.Getenv("SKYSIEVE_TEST_SHARED")}
	only := flag.String("only", strings.Join(queries, ","), "the `QUERIES` to run")
	flag.StringVar(&s.python, "python", "python3", "a Python `PROGRAM` that has nexmark/requirements.txt")
	flag.StringVar(&s.binary, "binary", "", "the skysieve `PROGRAM` to measure, in place of one built from this folder's parent")
	flag.StringVar(&s.backend, "backend", "rocksdb", "where Flink keeps state: rocksdb, as in Nexmark's set-up, or hashmap for memory")
	flag.IntVar(&s.events, "events", 2_000_000, "how many events a lap has")
	flag.IntVar(&s.checked, "checked", 0, "over how many of the events the rows are compared (default: all)")
	flag.IntVar(&s.laps, "laps", 3, "how many laps each engine runs of each query, or 0 only to compare rows")
	flag.Parse()
	s.queries, s.checked = strings.Split(*only, ","), cmp.Or(s.checked, s.events)
	if err := run(s); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func run(s settings) error {
	if s.shared == "" {
		return errors.New("set SKYSIEVE_TEST_SHARED to the folder that holds nexmark")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	dir, err := os.MkdirTemp("", "skysieve-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	core, err := program.Cores(1)
	if err != nil {
		return err
	}
	if s.binary == "" {
		s.binary = filepath.Join(dir, "skysieve")
		if err := program.Present.Build(ctx, program.Skysieve, s.binary); err != nil {
			return err
		}
	}
	flink, err := startFlink(ctx, s.python, core, s.backend, dir)
	if err != nil {
		return err
	}
	defer flink.stop()
	r := race{ours: skysieve{s.binary, core}, flink: flink, timed: eventFile{count: s.events}, checked: eventFile{count: s.checked}, few: eventFile{count: cycle}}
	for _, file := range []*eventFile{&r.timed, &r.checked, &r.few} {
		file.path = filepath.Join(dir, fmt.Sprintf("events-%d.jsonl", file.count))
		if err := writeEvents(file.path, file.count); err != nil {
			return err
		}
	}
	syscall.Sync() // or the kernel would write the events out during the laps
	return runQueries(ctx, s, r, filepath.Join(dir, "output"))
}

// runQueries prints the figures of the queries that have ended, even if others fail.
func runQueries(ctx context.Context, s settings, r race, output string) error {
	var rows [][]string
	var leads []float64
	var failures []error
	for _, name := range s.queries {
		row, lead, err := runQuery(ctx, s, r, name, output)
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", name, err))
			continue
		}
		fmt.Fprintln(os.Stderr, strings.Join(row, "\t"))
		rows, leads = append(rows, row), append(leads, lead)
	}
	fmt.Printf("%s\n\nLaps of %d events, with Flink's state in %s. Rows are compared over %d events.\n\n", report.Machine(), s.events, s.backend, s.checked)
	report.Table(os.Stdout, []string{"Query", "Rows that agree", "skysieve, µs an event", "Flink, µs an event", "skysieve's lead"}, rows)
	if s.laps > 0 && len(failures) == 0 {
		mean, least := geometricMean(leads), slices.Min(leads)
		fmt.Println()
		report.Print(os.Stdout, []report.Row{
			{What: fmt.Sprintf("The geometric mean of %d queries", len(leads)), Measured: fmt.Sprintf("%.2f×", mean), Target: "at least 3×", Met: mean >= 3},
			{What: "The least lead", Measured: fmt.Sprintf("%.2f×", least), Target: "at least 1×", Met: least >= 1},
		})
	}
	return errors.Join(failures...)
}

// runQuery compares rows first, which also has Java compile the code that the query needs.
func runQuery(ctx context.Context, s settings, r race, name, output string) (row []string, lead float64, _ error) {
	j, err := loadJob(s.shared, name, output)
	if err != nil {
		return nil, 0, err
	}
	agreed, err := r.check(ctx, j)
	if err != nil || s.laps == 0 {
		return []string{name, fmt.Sprint(agreed), "", "", ""}, 0, err
	}
	c, err := r.time(ctx, j, s.laps)
	return []string{name, fmt.Sprint(agreed), fmt.Sprintf("%.2f", c.Ours), fmt.Sprintf("%.2f", c.Theirs), fmt.Sprintf("%.2f×", c.Lead)}, c.Lead, err
}

func geometricMean(values []float64) float64 {
	sum := 0.0
	for _, v := range values {
		sum += math.Log(v)
	}
	return math.Exp(sum / float64(len(values)))
}
