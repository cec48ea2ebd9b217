package main

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/skysieve/skysieve/bench/program"
	"github.com/skysieve/skysieve/bench/report"
)

//go:embed parquet.py
var parquetScript string

const nightTable = `CREATE TABLE night (
	candid BIGINT, objectId STRING, seen TIMESTAMP(3), ra DOUBLE, decl DOUBLE,
	magpsf FLOAT, sigmapsf FLOAT, magnr FLOAT, rb FLOAT, fid INT, class STRING
) WITH ('format' = 'json');`

// parquetFilter is a query that both programs run. Its first column is candid.
type parquetFilter struct {
	what, sql string
	// isTarget is set for the filters on a few columns, which the target is about. The others show where that speed ends.
	isTarget bool
}

// The thresholds on FLOAT columns are exact in 32 bits, because DuckDB rounds a constant to its column's type.
var parquetFilters = []parquetFilter{
	{"three thresholds", "SELECT candid, ra, decl, magpsf FROM night WHERE magpsf < 17 AND rb > 0.75 AND fid = 1", true},
	{"a text and arithmetic", "SELECT candid, objectId FROM night WHERE class = 'SN' AND magnr - magpsf > 2", true},
	{"a range of time and a threshold", "SELECT candid, objectId, magpsf FROM night " +
		"WHERE seen >= TIMESTAMP '2026-01-03 12:00:00' AND seen < TIMESTAMP '2026-01-06 12:00:00' AND magpsf < 16", true},
	{"a threshold that many rows pass", "SELECT candid, magpsf FROM night WHERE magpsf < 18", false},
	{"a condition that only SQLite can test", "SELECT candid FROM night WHERE objectId LIKE '%abc'", false},
}

// parquet compares `skysieve run` with DuckDB on a file that pyarrow has written.
func (b *bench) parquet(ctx context.Context) ([]report.Row, error) {
	const allowed, growth = 3, 8
	rows := growth << 20
	if b.quick {
		rows = 1 << 16
	}
	small, large := filepath.Join(b.dir, "small.parquet"), filepath.Join(b.dir, "large.parquet")
	defer os.Remove(small)
	defer os.Remove(large)
	for path, count := range map[string]int{small: rows / growth, large: rows} {
		if _, err := python(ctx, "write", path, strconv.Itoa(count)); err != nil {
			return nil, err
		}
	}
	// Linux counts this program's own memory towards that of a child, so that is measured before this one has read any large output.
	memory, err := b.parquetMemory(ctx, small, large, growth)
	if err != nil {
		return nil, err
	}

	var measured []report.Row
	for _, f := range parquetFilters {
		race, err := b.raceDuckDB(ctx, f, large)
		if err != nil {
			return measured, fmt.Errorf("%s: %w", f.what, err)
		}
		row := report.Row{
			What:     fmt.Sprintf("Parquet, %s: %.2g%% of %.1f million rows", f.what, 100*float64(race.matches)/float64(rows), float64(rows)/1e6),
			Measured: fmt.Sprintf("%.2f s, %.1f times DuckDB %s's %.2f s", race.ours, race.ours/race.theirs, race.version, race.theirs),
		}
		if f.isTarget {
			row.Target, row.Met = fmt.Sprintf("within %d times", allowed), race.ours <= allowed*race.theirs
		}
		measured = append(measured, row)
	}
	return append(measured, memory), nil
}

func (b *bench) parquetMemory(ctx context.Context, small, large string, growth int) (report.Row, error) {
	var peaks []float64
	for _, path := range []string{small, large} {
		used, _, err := b.run(ctx, "run", "--sql", nightTable+parquetFilters[0].sql, path)
		if err != nil {
			return report.Row{}, err
		}
		peaks = append(peaks, float64(used.PeakBytes)/(1<<20))
	}
	const noise = 1.25
	return report.Row{
		What:     "Parquet, peak memory of the first filter",
		Measured: fmt.Sprintf("%.0f MiB, and %.0f MiB for a file %d times as large", peaks[0], peaks[1], growth),
		Target:   "independent of the size", Met: peaks[1] <= noise*peaks[0],
	}, nil
}

// parquetRace has the least processor time of each program, in seconds.
type parquetRace struct {
	ours, theirs float64
	version      string
	matches      int
}

// raceDuckDB runs a filter in both programs, and checks that they give the same rows.
func (b *bench) raceDuckDB(ctx context.Context, f parquetFilter, path string) (race parquetRace, err error) {
	rounds := 3
	if b.quick || !f.isTarget {
		rounds = 1
	}
	output := filepath.Join(b.dir, "duckdb.json")
	printed, err := python(ctx, "filter", path, f.sql, output, strconv.Itoa(rounds))
	if err != nil {
		return race, err
	}
	if _, err := fmt.Sscan(string(printed), &race.version, &race.theirs); err != nil {
		return race, err
	}
	theirRows, err := os.ReadFile(output)
	if err != nil {
		return race, err
	}
	want := candids(theirRows)
	race.matches = len(want)
	for range rounds {
		used, ourRows, err := b.run(ctx, "run", "--sql", nightTable+f.sql, path)
		if err != nil {
			return race, err
		}
		if got := candids(ourRows); !slices.Equal(got, want) {
			return race, fmt.Errorf("skysieve's %d rows are not DuckDB's %d", len(got), len(want))
		}
		race.ours = min(cmp.Or(race.ours, used.CPU.Seconds()), used.CPU.Seconds())
	}
	return race, nil
}

func candids(lines []byte) (ids []int64) {
	gjson.ForEachLine(string(lines), func(row gjson.Result) bool {
		ids = append(ids, row.Get("candid").Int())
		return true
	})
	return ids
}

// python runs parquetScript, and returns what it printed.
func python(ctx context.Context, args ...string) ([]byte, error) {
	interpreter := os.Getenv("SKYSIEVE_TEST_PYTHON")
	if interpreter == "" {
		return nil, errors.New("set SKYSIEVE_TEST_PYTHON to a Python that has scripts/requirements.txt")
	}
	_, out, err := program.Run(exec.CommandContext(ctx, interpreter, append([]string{"-c", parquetScript}, args...)...))
	return out, err
}
