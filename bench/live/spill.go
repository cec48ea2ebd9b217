package live

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"syscall"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/skysieve/skysieve/bench/report"
	"github.com/skysieve/skysieve/internal/infra/client"
	"github.com/skysieve/skysieve/internal/infra/kafka"
	"github.com/skysieve/skysieve/internal/infra/wire"
)

const (
	// spilledKeys is the number of rows in the view. Each has a note of noteBytes random letters.
	spilledKeys = 220_000
	noteBytes   = 5000
	// spillCacheBytes is the worker's SKYSIEVE_STATE_BYTES.
	spillCacheBytes = 32 << 20
	// The tally shows how far a worker has got. A count of notifications would not, since a kill repeats some.
	notesSQL = `CREATE TABLE notes (k STRING, note STRING) WITH ('topic' = 'notes', 'format' = 'json');
		CREATE TABLE latest AS SELECT k, count(*) AS n, latest_by_offset(note) AS note FROM notes GROUP BY k;
		CREATE TABLE tally AS SELECT count(*) AS n FROM notes HAVING n >= %d;`
)

// Spill measures a view that is several times as large as its worker's memory. One worker builds it and is killed.
// Another takes it over, and changes a tenth of its rows. A pull query then checks the count in every row.
func (r *Rig) Spill(ctx context.Context) ([]report.Row, error) {
	return r.onStack(ctx, 0, (*stack).spill)
}

func (s *stack) spill(ctx context.Context) ([]report.Row, error) {
	keys := s.size(spilledKeys)
	changed := keys / 10
	if err := s.createTopics(ctx, kafka.TopicSettings{Partitions: 4}, "notes"); err != nil {
		return nil, err
	}
	if err := s.api.Call(ctx, http.MethodPost, client.Path("statements"), wire.Script{SQL: fmt.Sprintf(notesSQL, keys)}, nil); err != nil {
		return nil, err
	}
	built, err := s.updateNotes(ctx, keys, keys, keys, syscall.SIGKILL)
	if err != nil {
		return nil, err
	}
	updated, err := s.updateNotes(ctx, changed, keys+1, keys+changed, syscall.SIGTERM)
	if err != nil {
		return nil, err
	}
	pulled, err := s.checkCounts(ctx, fmt.Sprintf(`[{"n":1,"keys":%d},{"n":2,"keys":%d}]`, keys-changed, changed))
	if err != nil {
		return nil, err
	}
	var view wire.Filter
	if err := s.api.Call(ctx, http.MethodGet, client.Path("filters", "-", "latest"), nil, &view); err != nil {
		return nil, err
	}
	if view.Account.StateBytes == nil {
		return nil, errors.New("the view shows no state")
	}
	state, peak := float64(*view.Account.StateBytes)/(1<<20), max(built.peak, updated.peak)
	return []report.Row{{
		What:     "The state of a view, beside the peak resident memory of its workers",
		Measured: fmt.Sprintf("%.0f MiB (a file of %.0f MiB) in %.0f MiB: %.1f times", state, updated.file, peak, state/peak),
		Target:   "at least 5 times", Met: state >= 5*peak,
	}, {
		What: "Building that view, with new keys in random order",
		Measured: fmt.Sprintf("%.0f rows a second; worker %.0f µs a row",
			float64(keys)/built.toLast.Seconds(), 1e6*built.cpu/float64(keys)),
	}, {
		What:     "After a kill, from a worker's start to its first result",
		Measured: fmt.Sprintf("%.1f s", updated.toFirst.Seconds()),
	}, {
		What:     "From there, changing a tenth of the rows in random order",
		Measured: fmt.Sprintf("%.1f s for %d rows", (updated.toLast - updated.toFirst).Seconds(), changed),
	}, {
		What:     "A pull query that reads all of the view",
		Measured: fmt.Sprintf("%.1f s", pulled.Seconds()),
	}}, nil
}

// spillRun holds the measurements of one worker.
type spillRun struct {
	// toFirst and toLast are the times from its start until the tally had its first and its last value.
	toFirst, toLast time.Duration
	usage
	// file is the size of its state's file, in MiB.
	file float64
}

// updateNotes sends a note for each of the first keys, and has a new worker process them.
// The worker takes the tally from first to last, and is then stopped with a signal.
func (s *stack) updateNotes(ctx context.Context, keys, first, last int, stop syscall.Signal) (run spillRun, _ error) {
	if err := s.sendNotes(ctx, keys); err != nil {
		return run, err
	}
	started := time.Now()
	w, err := s.startWorker("none", "GOMEMLIMIT=240MiB", "SKYSIEVE_STATE_DIR="+filepath.Join(s.scratch, "state"),
		fmt.Sprint("SKYSIEVE_STATE_BYTES=", s.size(spillCacheBytes)), fmt.Sprint("SKYSIEVE_STATE_DISK_BYTES=", 4<<30))
	if err != nil {
		return run, err
	}
	defer w.stop(stop)
	if err := w.awaitTally(ctx, first); err != nil {
		return run, err
	}
	run.toFirst = time.Since(started)
	if err := w.awaitTally(ctx, last); err != nil {
		return run, err
	}
	run.toLast = time.Since(started)
	metrics, err := get(ctx, w.url+"/metrics")
	if err != nil {
		return run, err
	}
	run.file = float64(series(metrics, "skysieve_state_disk_bytes")) / (1 << 20)
	run.usage, err = w.usage()
	return run, err
}

// awaitTally waits until the worker has counted so many notes.
func (w *worker) awaitTally(ctx context.Context, notes int) error {
	pace := time.Tick(500 * time.Millisecond) // each pull query opens a Kafka client
	return w.await(ctx, fmt.Sprint(notes, " notes"), func() bool {
		<-pace
		var rows []struct{ N int }
		err := w.stack.api.Call(ctx, http.MethodPost, client.Path("pull"), wire.Script{SQL: "SELECT n FROM tally"}, &rows)
		return err == nil && len(rows) == 1 && rows[0].N >= notes
	})
}

func (s *stack) sendNotes(ctx context.Context, keys int) error {
	random := rand.New(rand.NewPCG(uint64(keys), 0))
	letters := make([]byte, 64<<20) // so many that compression finds few repeats
	for i := range letters {
		letters[i] = 'a' + byte(random.Uint32()%26)
	}
	for n := range uint64(keys) {
		note := letters[random.IntN(len(letters)-noteBytes):][:noteBytes]
		const scatter = 0x9e3779b97f4a7c15 // it is odd, so no two numbers give one key
		value := fmt.Appendf(nil, `{"k":"%016x","note":"%s"}`, n*scatter, note)
		s.producer.Produce(ctx, &kgo.Record{Topic: "notes", Value: value}, func(_ *kgo.Record, err error) {
			if err != nil {
				s.fail(fmt.Errorf("send a note: %w", err))
			}
		})
	}
	return s.producer.Flush(ctx)
}

// checkCounts asks how many rows of the view have each count, and returns how long that took.
func (s *stack) checkCounts(ctx context.Context, want string) (time.Duration, error) {
	started := time.Now()
	var answer json.RawMessage
	query := wire.Script{SQL: "SELECT n, count(*) AS keys FROM latest GROUP BY n ORDER BY n"}
	if err := s.api.Call(ctx, http.MethodPost, client.Path("pull"), query, &answer); err != nil {
		return 0, err
	}
	got, err := json.Marshal(answer) // which removes white space
	if err == nil && string(got) != want {
		err = fmt.Errorf("the view has the counts %s, and not %s", got, want)
	}
	return time.Since(started), err
}
