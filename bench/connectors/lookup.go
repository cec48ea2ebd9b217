package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/skysieve/skysieve/bench/program"
	"github.com/skysieve/skysieve/bench/report"
)

const (
	lookupStream = `CREATE TABLE seen (n BIGINT, name STRING) WITH ('connector' = 'kafka', 'topic' = 'seen', 'format' = 'json');`
	lookupQuery  = `SELECT n, z FROM seen JOIN targets FOR SYSTEM_TIME AS OF PROCTIME() AS t ON t.name = seen.name`
	lookupTable  = `CREATE TABLE targets (name STRING PRIMARY KEY, z INT) WITH (%s);`
)

// lookupJoin runs one join with its table in PostgreSQL, and then with the same rows in a changelog.
// Each key comes forty times, so the cache is warm for all but a fortieth of the rows. Those count too.
func (b *bench) lookupJoin(ctx context.Context) ([]report.Row, error) {
	const allowed, repeats = 1.5, 40
	targets := 5000
	if b.quick {
		targets = 50
	}
	server, url, err := b.startPostgres(ctx, "lookup")
	if err != nil {
		return nil, err
	}
	defer server.Stop()
	err = server.Run(ctx, "CREATE TABLE targets (name text PRIMARY KEY, z int)",
		fmt.Sprintf("INSERT INTO targets SELECT 'ZTF26' || z, z FROM generate_series(0, %d) z", targets-1))
	if err != nil {
		return nil, err
	}
	var changes, records []byte
	for z := range targets {
		changes = fmt.Appendf(changes, "{\"name\":\"ZTF26%d\",\"z\":%[1]d}\n", z)
	}
	for n := range 2 * targets * repeats { // half of the keys have no row
		records = fmt.Appendf(records, "{\"n\":%d,\"name\":\"ZTF26%d\"}\n", n, n*7919%(2*targets))
	}
	changelog, seen := filepath.Join(b.dir, "targets.jsonl"), filepath.Join(b.dir, "seen.jsonl")
	if err := errors.Join(os.WriteFile(changelog, changes, 0o600), os.WriteFile(seen, records, 0o600)); err != nil {
		return nil, err
	}

	inDatabase := "'connector' = 'jdbc', 'url' = '" + url + "', 'table-name' = 'targets', 'lookup.cache' = 'PARTIAL', " +
		"'lookup.partial-cache.expire-after-write' = '1 h'"
	inKafka := "'connector' = 'upsert-kafka', 'topic' = 'targets', 'value.format' = 'json'"
	ours, found, err := b.bestOfThree(ctx, "run", "--input", "seen="+seen, "--sql", lookupStream+fmt.Sprintf(lookupTable, inDatabase)+lookupQuery)
	if err != nil {
		return nil, err
	}
	theirs, joined, err := b.bestOfThree(ctx, "run", "--input", "targets="+changelog, "--input", "seen="+seen,
		"--sql", lookupStream+fmt.Sprintf(lookupTable, inKafka)+lookupQuery)
	if err != nil {
		return nil, err
	}
	if !bytes.Equal(found, joined) || bytes.Count(found, []byte("\n")) != targets*repeats {
		return nil, errors.New("the two joins have given different rows")
	}
	perRow := func(cpu time.Duration) float64 { return float64(cpu.Microseconds()) / float64(2*targets*repeats) }
	return []report.Row{{
		What:     "A look-up join whose cache is warm",
		Measured: fmt.Sprintf("%.1f µs a row, %.2f times the %.1f µs of a join to a changelog", perRow(ours), perRow(ours)/perRow(theirs), perRow(theirs)),
		Target:   fmt.Sprintf("within %g times", allowed),
		Met:      perRow(ours) <= allowed*perRow(theirs),
	}}, nil
}

// bestOfThree runs skysieve three times. It returns the least processor time, and what the last run printed.
func (b *bench) bestOfThree(ctx context.Context, args ...string) (cpu time.Duration, out []byte, err error) {
	var times []time.Duration
	for range 3 {
		var used program.Usage
		if used, out, err = b.run(ctx, args...); err != nil {
			return 0, nil, err
		}
		times = append(times, used.CPU)
	}
	return slices.Min(times), out, nil
}
