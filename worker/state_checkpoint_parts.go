package worker

import (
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
	file spillfile.Log
	// names has the name of each record of the file.
	names []string
}

// put adds a part.
func (s *partSpool) put(name string, data []byte) error {
	if _, err := s.file.Append(data); err != nil {
		return fmt.Errorf("write a checkpoint to disk (SKYSIEVE_STATE_DIR): %w", err)
	}
	s.names = append(s.names, name)
	return nil
}

// store copies the parts to NATS, as those of the checkpoint at an offset.
func (s *partSpool) store(ctx context.Context, checkpoints *registry.Checkpoints, offset int64) error {
	for i, name := range s.names {
		data, err := s.file.Read(i)
		if err != nil {
			return fmt.Errorf("read a checkpoint from disk (SKYSIEVE_STATE_DIR): %w", err)
		}
		if err := checkpoints.PutPart(ctx, offset, name, data); err != nil {
			return err
		}
	}
	return nil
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
