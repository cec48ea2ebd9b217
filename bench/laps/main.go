// Command laps runs one workload through skysieve's engine, once for each line of its input. It writes each lap's times and rows as a gob.
//
// The benchmark builds this file both here and in a copy of the release that it compares with. So it may use only what that release has too.
package main

import (
	"bufio"
	"context"
	"encoding/gob"
	"flag"
	"fmt"
	"os"
	"runtime"

	"github.com/skysieve/skysieve/bench/contest"
	"github.com/skysieve/skysieve/bench/workload"
)

var workloads = map[string]func(shared string, filters int) (*workload.Set, error){
	"fixed": workload.Fixed, "rubin": workload.Rubin, "sherlock": workload.Sherlock, "curves": workload.Curves,
}

func main() {
	name := flag.String("workload", "fixed", "the `NAME` of the workload")
	filters := flag.Int("filters", 1000, "how many filters to run")
	alerts := flag.Int("alerts", 1000, "how many alerts a lap has")
	flag.Parse()
	if err := serve(context.Background(), *name, *filters, *alerts); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func serve(ctx context.Context, name string, filters, alerts int) error {
	load, known := workloads[name]
	if !known {
		return fmt.Errorf("there is no workload %q", name)
	}
	set, err := load(os.Getenv("SKYSIEVE_TEST_SHARED"), filters)
	if err != nil {
		return err
	}
	set.Tables = nil // only other engines need them
	batch, err := contest.NewBatch(ctx, set, alerts)
	if err != nil {
		return err
	}
	engine, err := contest.Skysieve(ctx, batch, set.Filters[:filters])
	if err != nil {
		return err
	}
	defer engine.Close()
	requests, replies := bufio.NewScanner(os.Stdin), gob.NewEncoder(os.Stdout)
	for requests.Scan() {
		lap, err := engine.Run(ctx)
		if err != nil {
			return err
		}
		runtime.GC() // so that no collection goes on during the other build's lap
		if err := replies.Encode(lap); err != nil {
			return err
		}
	}
	return requests.Err()
}
