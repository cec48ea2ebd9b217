// Command night runs a night of Rubin's alerts through Apache Kafka, a worker, the archive, NATS and subscribers, and measures it.
// Run it in the folder bench, as `go run ./night`, with SKYSIEVE_TEST_SHARED set to the folder of samples.
// It needs Linux, Java, PostgreSQL, nats-server, 25 GB of disk and 12 GB of memory.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/skysieve/skysieve/bench/live"
	"github.com/skysieve/skysieve/bench/report"
	"github.com/skysieve/skysieve/bench/synthetic"
)

// quickFlags are the defaults of a quick run.
var quickFlags = map[string]string{
	"users": "10", "alerts": "200", "interval": "1s", "visits": "3s", "even": "1s", "flood": "1s", "backlog": "200",
}

func main() {
	var plan live.NightPlan
	flag.IntVar(&plan.Users, "users", 500, "how many users there are, with 20 filters each")
	flag.IntVar(&plan.VisitAlerts, "alerts", 10_000, "how many alerts a visit has")
	flag.DurationVar(&plan.VisitInterval, "interval", synthetic.VisitInterval, "the time from one visit to the next")
	flag.DurationVar(&plan.Visits, "visits", 30*time.Minute, "how long alerts arrive in bursts, by visit")
	flag.DurationVar(&plan.Even, "even", time.Minute, "how long they then arrive at an even rate")
	flag.DurationVar(&plan.Flood, "flood", 30*time.Second, "how long they then arrive as fast as they are taken")
	flag.IntVar(&plan.Backlog, "backlog", 10_000, "how many alerts one worker is timed on, and then two")
	quick := flag.Bool("quick", false, "use tiny sizes by default: the rows are checked, but the figures mean nothing")
	flag.Parse()
	if *quick {
		flag.Visit(func(given *flag.Flag) { delete(quickFlags, given.Name) })
		for name, value := range quickFlags {
			_ = flag.Set(name, value) // they are all valid
		}
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, plan)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, plan live.NightPlan) error {
	shared := os.Getenv("SKYSIEVE_TEST_SHARED")
	if shared == "" {
		return errors.New("set SKYSIEVE_TEST_SHARED to the folder that holds data and bench")
	}
	if plan.Users < 1 || plan.VisitAlerts < 100 || plan.VisitInterval <= 0 {
		return errors.New("a night needs a user, 100 alerts in a visit, and some time between visits")
	}
	rig, err := live.New(ctx, shared, false)
	if err != nil {
		return err
	}
	defer rig.Close()
	fmt.Println(report.Machine())
	return rig.Night(ctx, plan, os.Stdout)
}
