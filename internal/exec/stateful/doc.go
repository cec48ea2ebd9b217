// Package stateful runs the queries that keep state from one alert to the next: windows, aggregates, joins, views and
// deduplication.
//
// The planner turns such a query into a graph of operators, and a [Job] is that graph made ready to run.
// A job runs in two stages, with a log between them:
//
//	stream partitions
//	      |
//	      v
//	source filters     run in the engine beside all other filters, wherever a partition is read
//	      |
//	      v
//	Splitter           packs their rows, and how far each partition was read, into LogRecords
//	      |
//	 (state log)       one ordered sequence of LogRecords for each owner, the user whose jobs they are
//	      |
//	      v
//	Runtime            source operator -> operator -> ... -> sink          <---> Checkpoint
//	      |            rows and watermarks pass from left to right
//	      v
//	results, late rows and failures, in an engine.Outcome
//
// The caller carries the log. A worker writes it to a topic, while a preview or a run over files hands each record
// straight to a [Runtime].
//
// # Recovery
//
// A runtime reads no clock and nothing but its log, so its state and its results depend only on the log records that it has applied.
// Any process can therefore take over: it restores a [Checkpoint], and replays the records that came after it.
// Operators must preserve this. They may not read the time, or let the order of a map decide the order of their rows.
//
// # Time
//
// All times are in milliseconds since 1970. Each row has an event time. A watermark says that no row with an earlier time
// is still expected. The source operator derives it from the slowest partition, and moves idle partitions along so that they
// do not hold it back. Watermarks fire the timers that close windows and expire keyed state.
//
// Each row also carries the watermark that its own partition had just before it. Operators use that to decide whether the
// row is late, so the answer does not depend on where a batch happened to end.
//
// A partition's time is kept by a partitionClock, which no single record can move far. A source operator holds back the rows
// of a partition that is far ahead of the others, and reads them from the [Log] again later: see alignment.go.
//
// # Updates
//
// The rows of a view form an upsert stream: a row replaces the previous row of its key, or deletes it.
// An aggregate over such rows first retracts the previous row from its accumulators.
//
// # State
//
// An operator keeps its state in containers: keyedState, timeQueue and stateMap. They are in memory until the job's state outgrows
// Options.StateBytes, and then spill to a file of the job's own: see spill.go. No result may depend on what is in memory.
//
// # Shards
//
// A job's keyed state can be split over several runtimes, which send each other rows through the log: see shard.go.
//
// # Failures
//
// A job that exceeds its limit on state or on work, or that panics, is stopped and loses its state. So are the jobs that
// read it. All other jobs carry on.
//
// # Stored format
//
// Log records, checkpoints and the state of operators are encoded with encoding/gob. It matches struct fields by name, and
// silently drops a field that it cannot match. So the exported fields of these types, and of all the types inside them, must
// never be renamed, even where the name is a poor one. testdata/stored_fields.txt lists them, and a test checks the list.
// Types and unexported fields may be renamed freely.
//
// CONTRIBUTING.md lists the steps for adding an operator.
package stateful
