package worker

import (
	"context"
	"time"

	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/exec/stateful"
	"github.com/skysieve/skysieve/internal/infra/fault"
	"github.com/skysieve/skysieve/internal/store/bridge"
	"github.com/skysieve/skysieve/publish"
)

// runTables copies rows between Kafka and the tables that have a connector, until ctx is done.
func (w *worker) runTables(ctx context.Context) {
	runner := &bridge.Runner{
		Registry: w.registry, Sources: w.sources, Jobs: w.jobs, Cluster: w.cluster, Kafka: w.admin,
		WriteDeadLetters: w.writeDeadLetters, Log: w.log,
	}
	runner.Run(ctx)
}

func (w *worker) writeDeadLetters(ctx context.Context, stream string, letters []engine.Unreadable) error {
	producer := publish.NewProducer(w.cluster, w.cfg.RefusalGrace, w.log)
	defer producer.Close()
	return producer.WriteOutcomes(ctx, nil, stream, fault.TableRejected, &engine.Outcome{Unreadable: letters})
}

// hasWholeTable reports whether the stream is a bounded table, all of which is in its topic.
// A table with a primary key is left out, because it has no windows to close.
func (t *streamTask) hasWholeTable(ctx context.Context) bool {
	table := t.filters.declared
	if t.src.External == nil || !t.src.External.Bounded || table.Changelog {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	return bridge.HasEnded(ctx, t.registry, t.admin, table)
}

// markEnded turns reports that partitions are idle into reports that they have ended, which close all windows.
func markEnded(records []*stateful.LogRecord) {
	for _, record := range records {
		for i, mark := range record.Marks {
			record.Marks[i].Ended = record.Places[mark.Place].Topic != ""
		}
	}
}
