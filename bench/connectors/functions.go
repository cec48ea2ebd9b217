package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/skysieve/skysieve/bench/report"
)

// functions compares a query that calls a SQL function with one that has its expression written out.
// Both ask for every row's value, so that SQLite computes it and pruning cannot.
func (b *bench) functions(ctx context.Context) ([]report.Row, error) {
	const (
		table    = "CREATE STREAM points (m DOUBLE, z DOUBLE) WITH (kafka_topic = 'points', value_format = 'JSON');"
		define   = "CREATE FUNCTION absmag(m DOUBLE, z DOUBLE) RETURNS DOUBLE AS m - 5 * log10(z) - 43.2;"
		called   = table + define + "SELECT absmag(m, z) AS a FROM points WHERE absmag(m, z) < 0"
		written  = table + "SELECT m - 5 * log10(z) - 43.2 AS a FROM points WHERE m - 5 * log10(z) - 43.2 < 0"
		runs     = 7
		maxRatio = 1.1 // runs of one query differ by about this much
	)
	rows := 150_000
	if b.quick {
		rows = 1000
	}
	var points bytes.Buffer
	for i := range rows {
		fmt.Fprintf(&points, "{\"m\":%.3f,\"z\":%.4f}\n", 15+float64(i%6000)/1000, 0.01+float64(i%997)/5000)
	}
	path := filepath.Join(b.dir, "points.jsonl")
	if err := os.WriteFile(path, points.Bytes(), 0o600); err != nil {
		return nil, err
	}

	least := [2]time.Duration{math.MaxInt64, math.MaxInt64}
	var printed [2][]byte
	for range runs {
		for i, sql := range []string{called, written} {
			used, out, err := b.run(ctx, "run", "--sql", sql, path)
			if err != nil {
				return nil, err
			}
			least[i], printed[i] = min(least[i], used.CPU), out
		}
	}
	if !bytes.Equal(printed[0], printed[1]) || bytes.Count(printed[0], []byte("\n")) != rows {
		return nil, errors.New("the function and its expression do not both give a value for every row, or not the same")
	}
	ratio := least[0].Seconds() / least[1].Seconds()
	return []report.Row{{
		What:     fmt.Sprintf("A SQL function, over %d rows", rows),
		Measured: fmt.Sprintf("%.2f s, %.2f times its expression's %.2f s", least[0].Seconds(), ratio, least[1].Seconds()),
		Target:   "the same, within a tenth", Met: ratio <= maxRatio,
	}}, nil
}
