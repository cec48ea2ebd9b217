package offline

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/exec/stateful"
	"github.com/skysieve/skysieve/internal/infra/connector"
	"github.com/skysieve/skysieve/internal/store/source"
)

const (
	// dueInterval is how often a sink that gets no rows is asked whether it wants to commit.
	dueInterval = time.Second
	// maxPendingBytes is the memory at which a table's changes are written, without waiting for the end of their batch.
	maxPendingBytes = 8 << 20
	// valueBytes is the memory of a value, apart from its text.
	valueBytes = 32
)

// tableWriter writes rows to the tables of connectors. One goroutine at a time may write, while another commits.
type tableWriter struct {
	// ctx does not end with the run's, so that what has been read when the run is stopped can still be written.
	ctx context.Context
	// reject is called for each row that a table refuses.
	reject func(table string, row []byte, cause error)
	// writers has a writer for each of the queries' sinks that fills a table.
	writers map[*engine.Filter]stateful.TableWriter

	mu        sync.Mutex
	tables    []*openTable
	watermark time.Time
	// uncounted is how many changes have been written since the last flushAll.
	uncounted int
}

// openTable is one table's sink. All the queries that fill the table share it.
type openTable struct {
	*source.Source

	sink connector.Sink
	// changes are about to be written. selected has each as its query gave it, to show if it is refused.
	changes  []connector.Change
	selected []selectedRow
	// values holds the rows of the changes, and pendingBytes is their size.
	values       []value.Value
	pendingBytes int
	// written counts the changes that the sink has taken, and committed those of them that are safe.
	written, committed int
	// err is set once the sink has failed. It may then hold half of a write, and must not be committed.
	err error
}

// selectedRow is the encoded values of some columns.
type selectedRow struct {
	columns []catalog.Column
	data    string
}

func (r selectedRow) json() []byte {
	return stateful.AppendObject(nil, r.columns, value.Decode(nil, r.data))
}

// open opens a table's sink, unless it is open already.
func (w *tableWriter) open(ctx context.Context, table *source.Source, access connector.Access, config connector.SinkConfig) (*openTable, error) {
	if i := slices.IndexFunc(w.tables, func(t *openTable) bool { return t.Source == table }); i >= 0 {
		return w.tables[i], nil
	}
	t := &openTable{Source: table}
	var err error
	if t.sink, err = table.External.OpenSink(ctx, access, config); err != nil {
		return nil, t.fail(err)
	}
	w.tables = append(w.tables, t)
	return t, nil
}

// fail notes an error of the sink's. It returns one that says which table that is, and what it has been left with.
func (t *openTable) fail(err error) error {
	t.err = fmt.Errorf("write to the table %s: %w", t.Stream.Name, err)
	if t.committed > 0 {
		t.err = fmt.Errorf("write to the table %s (rows committed so far: %d): %w", t.Stream.Name, t.committed, err)
	}
	return t.err
}

// writerFor returns a writer that gathers, for a table, the rows of a query that selects some columns.
func (w *tableWriter) writerFor(t *openTable, columns []catalog.Column) stateful.TableWriter {
	reader := t.External.Table.NewResultReader(columns)
	width := len(t.External.Table.Columns)
	var values []value.Value
	return func(data, op string) error {
		values = value.Decode(values[:0], data)
		start := len(t.values)
		t.values = append(t.values, make([]value.Value, width)...)
		row := t.values[start:len(t.values):len(t.values)]
		if err := reader.Read(row, values); err != nil {
			t.values = t.values[:start]
			w.reject(t.Stream.Name, selectedRow{columns, data}.json(), err)
			return nil
		}
		t.changes = append(t.changes, connector.Change{Row: row, Upsert: op == engine.Upsert, Delete: op == engine.Delete})
		t.selected = append(t.selected, selectedRow{columns, data})
		t.pendingBytes += len(data) + width*valueBytes
		if t.pendingBytes < maxPendingBytes {
			return nil
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		return w.flush(t)
	}
}

// insert adds a row of INSERT ... VALUES to the table's changes.
func (t *openTable) insert(row connector.Row) {
	var data []byte
	for _, v := range row {
		data = value.Encode(data, v)
	}
	t.changes = append(t.changes, connector.Change{Row: row})
	t.selected = append(t.selected, selectedRow{t.External.Table.Columns, string(data)})
}

// flushAll writes the changes of every table. It returns how many have been written since its last call.
func (w *tableWriter) flushAll() (written int, _ error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, t := range w.tables {
		if err := w.flush(t); err != nil {
			return 0, err
		}
	}
	written, w.uncounted = w.uncounted, 0
	return written, nil
}

// flush writes a table's changes, and commits them if the sink wants that.
func (w *tableWriter) flush(t *openTable) error {
	if t.err != nil || len(t.changes) == 0 {
		return t.err
	}
	rejections, err := t.sink.Write(w.ctx, t.changes)
	if err != nil {
		return t.fail(err)
	}
	for _, rejection := range rejections {
		w.reject(t.Stream.Name, t.selected[rejection.Index].json(), rejection.Err)
	}
	t.written += len(t.changes) - len(rejections)
	w.uncounted += len(t.changes) - len(rejections)
	t.changes, t.selected, t.values, t.pendingBytes = t.changes[:0], t.selected[:0], t.values[:0], 0
	if !t.sink.Due(time.Now()) {
		return nil
	}
	return w.commit(t, false)
}

func (w *tableWriter) commit(t *openTable, isFinal bool) error {
	if err := t.sink.Commit(w.ctx, connector.Checkpoint{Watermark: w.watermark, Final: isFinal}); err != nil {
		return t.fail(err)
	}
	t.committed = t.written
	return nil
}

// commitWhere commits each table that a function picks.
func (w *tableWriter) commitWhere(picks func(*openTable) bool, isFinal bool) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, t := range w.tables {
		if t.err != nil {
			return t.err
		}
		if !picks(t) {
			continue
		}
		if err := w.commit(t, isFinal); err != nil {
			return err
		}
	}
	return nil
}

// commitAll commits every table. isFinal is set at the end of the input.
func (w *tableWriter) commitAll(isFinal bool) error {
	return w.commitWhere(func(*openTable) bool { return true }, isFinal)
}

// commitWhenDue lets sinks commit while no rows come, until ctx is done.
func (w *tableWriter) commitWhenDue(ctx context.Context) error {
	ticker := time.NewTicker(dueInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case now := <-ticker.C:
			if err := w.commitWhere(func(t *openTable) bool { return t.sink.Due(now) }, false); err != nil {
				return err
			}
		}
	}
}

func (w *tableWriter) setWatermark(watermark time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.watermark = watermark
}

// close discards whatever has not been committed.
func (w *tableWriter) close() {
	for _, t := range w.tables {
		_ = t.sink.Close() // it cannot undo a commit
	}
}
