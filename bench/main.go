// Command bench measures skysieve against its targets and its peers, and checks that all give the same rows.
// Run it in this folder, with SKYSIEVE_TEST_SHARED set to the folder of samples.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/skysieve/skysieve/bench/contest"
	"github.com/skysieve/skysieve/bench/live"
	"github.com/skysieve/skysieve/bench/report"
)

// part is one section of the benchmark. The flag -only selects parts by name.
type part struct {
	name string
	run  func(*bench, context.Context) ([]report.Row, error)
}

var parts = []part{
	{"scaling", (*bench).scaling},
	{"fixed", (*bench).fixed},
	{"large", (*bench).large},
	{"recurring", (*bench).recurring},
	{"rubin", (*bench).rubin},
	{"sherlock", (*bench).sherlock},
	{"context", (*bench).skyContext},
	{"curves", (*bench).curves},
	{"opaque", (*bench).opaque},
	{"release", (*bench).againstRelease},
	{"files", withRig((*live.Rig).Files)},
	{"throughput", withRig((*live.Rig).Throughput)},
	{"release-throughput", withRig((*live.Rig).ThroughputAgainstRelease)},
	{"latency", withRig((*live.Rig).Latency)},
	{"share", withRig((*live.Rig).Share)},
	{"crowd", withRig((*live.Rig).Crowd)},
	{"release-crowd", withRig((*live.Rig).CrowdAgainstRelease)},
	{"windows", withRig((*live.Rig).Windows)},
	{"takeover", withRig((*live.Rig).Takeover)},
	{"spill", withRig((*live.Rig).Spill)},
	{"shards", withRig((*live.Rig).Shards)},
	{"tiles", (*bench).tiles},
}

func (b *bench) tiles(ctx context.Context) ([]report.Row, error) {
	return withRig(func(r *live.Rig, ctx context.Context) ([]report.Row, error) { return r.Tiles(ctx, b.catalogueRows) })(b, ctx)
}

func withRig(measure func(*live.Rig, context.Context) ([]report.Row, error)) func(*bench, context.Context) ([]report.Row, error) {
	return func(b *bench, ctx context.Context) ([]report.Row, error) {
		rig, err := live.New(ctx, b.shared, b.quick)
		if err != nil {
			return nil, err
		}
		defer rig.Close()
		return measure(rig, ctx)
	}
}

func main() {
	only := flag.String("only", "", "run only these parts, with commas between: "+names())
	quick := flag.Bool("quick", false, "use tiny sizes: the rows are checked, but the figures mean nothing")
	profile := flag.String("cpuprofile", "", "write a profile of this process to a `FILE`")
	rows := flag.Int("rows", 0, "how many rows the catalogue of the part tiles has (default 100000000, or 200000 with -quick)")
	flag.Parse()
	b := &bench{shared: os.Getenv("SKYSIEVE_TEST_SHARED"), quick: *quick, catalogueRows: cmp.Or(*rows, 100_000_000)}
	if b.quick {
		b.catalogueRows = cmp.Or(*rows, 200_000)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := report.Profiled(*profile, func() error { return b.run(ctx, *only) })
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func (b *bench) run(ctx context.Context, only string) error {
	chosen, err := choose(only)
	if err != nil {
		return err
	}
	if b.shared == "" {
		return errors.New("set SKYSIEVE_TEST_SHARED to the folder that holds data and bench")
	}
	if b.server, err = contest.StartServer(ctx, "../scripts/mariadb"); err != nil {
		return err
	}
	defer b.server.Stop()
	versions, err := contest.Versions(ctx, b.server)
	if err != nil {
		return err
	}
	fmt.Printf("%s\n%s\n\n", report.Machine(), versions)

	// A whole run is long, so a part that fails does not cost the figures of the others.
	var rows []report.Row
	var failures []error
	for _, p := range chosen {
		started := time.Now()
		more, err := p.run(b, ctx)
		if ctx.Err() != nil {
			failures = append(failures, fmt.Errorf("%s: %w", p.name, context.Cause(ctx)))
			break
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", p.name, err))
			fmt.Fprintf(os.Stderr, "%s failed: %v\n", p.name, err)
			continue
		}
		rows = append(rows, more...)
		fmt.Fprintf(os.Stderr, "%s took %.1f s\n", p.name, time.Since(started).Seconds())
	}
	if b.quick {
		fmt.Print("This was a quick run: the figures mean nothing.\n\n")
	}
	report.Print(os.Stdout, rows)
	printCosts(os.Stdout, b.costs)
	return errors.Join(failures...)
}

func choose(only string) (chosen []part, _ error) {
	if only == "" {
		return parts, nil
	}
	for name := range strings.SplitSeq(only, ",") {
		i := slices.IndexFunc(parts, func(p part) bool { return p.name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no part %q: the parts are %s", name, names())
		}
		chosen = append(chosen, parts[i])
	}
	return chosen, nil
}

func names() string {
	var all []string
	for _, p := range parts {
		all = append(all, p.name)
	}
	return strings.Join(all, ", ")
}
