package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/skysieve/skysieve/bench/report"
)

// cost is what one alert costs with some filters, in microseconds.
type cost struct {
	set                     string
	alerts, filters, pieces int
	results                 float64
	whole                   float64
	sql                     map[string]float64 // by engine
}

// bestPeer returns the fastest peer, and how many times faster than it our SQL stage is.
func (c cost) bestPeer() (name string, lead float64) {
	name = slices.MinFunc([]string{sqlite, duckDB, mariaDB}, func(a, b string) int { return cmp.Compare(c.sql[a], c.sql[b]) })
	return name, c.sql[name] / c.sql[ours]
}

func printCosts(w io.Writer, costs []cost) {
	if len(costs) == 0 {
		return
	}
	var rows [][]string
	for _, c := range costs {
		alerts := strconv.Itoa(c.alerts)
		if c.pieces > 1 {
			alerts += fmt.Sprintf(" (skysieve cuts it in %d)", c.pieces)
		}
		row := []string{c.set, strconv.Itoa(c.filters), alerts, fmt.Sprintf("%.2f", c.results), fmt.Sprintf("%.1f", c.whole)}
		for _, name := range allEngines {
			cell := ""
			if micros, ran := c.sql[name]; ran {
				cell = fmt.Sprintf("%.1f", micros)
			}
			row = append(row, cell)
		}
		rows = append(rows, row)
	}
	fmt.Fprint(w, "\nµs an alert: skysieve's whole path, then each engine's SQL stage. The engines gave the same rows.\n\n")
	report.Table(w, append([]string{"Set", "Filters", "Batch", "Results an alert", "Whole path"}, allEngines...), rows)
}
