package worker

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/skysieve/skysieve/internal/exec/spillfile"
	"github.com/skysieve/skysieve/internal/exec/stateful"
	"github.com/skysieve/skysieve/internal/store/registry"
)

// partSpool keeps the parts of a new checkpoint in a temporary file, so that the owner need not wait for NATS to take them.
// A checkpoint of state that is all in memory has no parts, and needs no file.
type partSpool struct {
	dir  string
	file *spillfile.File
	// bytes is the size of all the parts.
	bytes int
}

const spoolTable = "parts"

// put adds a part.
func (s *partSpool) put(name string, data []byte) error {
	s.bytes += len(data)
	var err error
	if s.file == nil {
		s.file, err = spillfile.Create(s.dir)
	}
	if err == nil {
		err = s.file.Write(spoolTable, func(yield func(key, value []byte) bool) { yield([]byte(name), data) })
	}
	if err != nil {
		return fmt.Errorf("write a checkpoint to disk (SKYSIEVE_STATE_DIR): %w", err)
	}
	return nil
}

// store copies the parts to NATS, as those of the checkpoint at an offset.
func (s *partSpool) store(ctx context.Context, checkpoints *registry.Checkpoints, offset int64) error {
	if s.file == nil {
		return nil
	}
	for name, data := range s.file.Scan(spoolTable, nil) {
		// Kafka's client may still hold the data after a write has timed out, and by then the file may be closed.
		if err := checkpoints.PutPart(ctx, offset, string(name), bytes.Clone(data)); err != nil {
			return err
		}
	}
	return nil
}

func (s *partSpool) close() {
	if s.file != nil {
		s.file.Close()
	}
}

// partReader returns a function that reads the parts of the checkpoint at an offset. It adds their sizes to total.
func partReader(ctx context.Context, checkpoints *registry.Checkpoints, offset int64, total *int) stateful.GetPart {
	return func(name string) ([]byte, error) {
		data, err := checkpoints.GetPart(ctx, offset, name)
		*total += len(data)
		if errors.Is(err, registry.ErrCheckpointUnreadable) {
			return nil, fmt.Errorf("%w: %w", stateful.ErrPartLost, err)
		}
		return data, err
	}
}
