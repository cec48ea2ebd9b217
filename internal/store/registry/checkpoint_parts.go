package registry

import (
	"context"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go/jetstream"
)

// partPrefix begins the name of a part of a checkpoint, which is "part:series@offset.name".
// A large checkpoint has parts, so that nobody needs to hold all of it at once. They are stored before the checkpoint itself.
const partPrefix = "part:"

// PutPart stores a part of the checkpoint that is about to be put at an offset.
func (c *Checkpoints) PutPart(ctx context.Context, offset int64, name string, data []byte) error {
	return c.put(ctx, c.partName(offset, name), data)
}

// GetPart returns a part of the checkpoint at one of the Offsets.
func (c *Checkpoints) GetPart(ctx context.Context, offset int64, name string) ([]byte, error) {
	return c.get(ctx, c.partName(offset, name))
}

// PruneParts deletes the parts whose checkpoint has been deleted, or was never stored.
// It leaves those beyond an offset, since a worker that has taken over may be storing them.
func (c *Checkpoints) PruneParts(ctx context.Context, upTo int64) error {
	names, err := c.list(ctx)
	if err != nil {
		return err
	}
	exists := map[string]bool{}
	for _, name := range names {
		exists[name] = true
	}
	for _, name := range names {
		rest, isPart := strings.CutPrefix(name, partPrefix+c.prefix)
		text, _, _ := strings.Cut(rest, ".")
		offset, _ := strconv.ParseInt(text, 10, 64) // partName wrote it
		if !isPart || offset > upTo || exists[c.objectName(offset)] {
			continue
		}
		if err := c.deletePart(ctx, name); err != nil {
			return fmt.Errorf("delete a part of a checkpoint: %w", err)
		}
	}
	return nil
}

// deletePart also removes the marker that an object store keeps of each deleted object. Every listing reads all such markers.
func (c *Checkpoints) deletePart(ctx context.Context, name string) error {
	if err := c.store.Delete(ctx, name); err != nil {
		return err
	}
	stream, err := c.registry.js.Stream(ctx, "OBJ_"+checkpointBucket)
	if err != nil {
		return err
	}
	marker := "$O." + checkpointBucket + ".M." + base64.URLEncoding.EncodeToString([]byte(name))
	return stream.Purge(ctx, jetstream.WithPurgeSubject(marker))
}

func (c *Checkpoints) partName(offset int64, name string) string {
	return partPrefix + c.objectName(offset) + "." + name
}
