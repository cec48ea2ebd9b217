package pipeline

import (
	"bytes"
	"encoding/gob"
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/skysieve/skysieve/internal/exec/spillfile"
	"github.com/skysieve/skysieve/internal/exec/stateful"
)

// spillLog stands in for the state log when queries run in this process. It keeps the records whose rows are held back
// in a temporary file, which it creates when it is first needed.
type spillLog struct {
	// limit bounds the size of the file. Zero means no limit.
	limit int64
	file  spillfile.Log
}

// Keep appends a record to the file.
func (l *spillLog) Keep(rec *stateful.LogRecord) (int64, error) {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(rec); err != nil {
		return 0, err
	}
	if l.limit > 0 && l.file.Size()+int64(data.Len()) > l.limit {
		return 0, fmt.Errorf("they are over the limit of %s: read less of the past, or store the query", humanize.IBytes(uint64(l.limit)))
	}
	position, err := l.file.Append(data.Bytes())
	return int64(position), err
}

// Read returns a record that Keep has written.
func (l *spillLog) Read(position int64) (*stateful.LogRecord, error) {
	data, err := l.file.Read(int(position))
	if err != nil {
		return nil, err
	}
	rec := &stateful.LogRecord{}
	return rec, gob.NewDecoder(bytes.NewReader(data)).Decode(rec)
}

// close discards all the records. The log can be used again afterwards.
func (l *spillLog) close() { l.file.Close() }
