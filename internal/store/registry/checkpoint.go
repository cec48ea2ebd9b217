package registry

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// checkpointBucket is the object store for checkpoints. Each is named "series@offset".
const checkpointBucket = "skysieve-state"

// ErrCheckpointUnreadable means that a checkpoint is damaged or gone. Asking again will not help.
var ErrCheckpointUnreadable = errors.New("the checkpoint cannot be read")

// Checkpoints stores one series of checkpoints, such as those of one user's stateful queries.
// A checkpoint's offset is that of the first record of the state log that it does not include.
type Checkpoints struct {
	registry *Registry
	store    jetstream.ObjectStore // nil while there is no bucket
	prefix   string                // of the names of this series' objects
}

// PrepareCheckpoints creates the bucket for checkpoints. Call it long before the first is taken: JetStream refuses to create
// anything once its streams have reserved more than it may store, as they have when it starts with little free disk.
func (r *Registry) PrepareCheckpoints(ctx context.Context) error {
	_, err := openObjectStore(ctx, r.js, checkpointBucket)
	return err
}

// Checkpoints opens the named series. Reading it needs no room in JetStream.
func (r *Registry) Checkpoints(ctx context.Context, series string) (*Checkpoints, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	store, err := r.js.ObjectStore(ctx, checkpointBucket)
	checkpoints := &Checkpoints{registry: r, prefix: series + "@"}
	switch {
	case err == nil:
		checkpoints.store = r.withCopies(store)
	case !errors.Is(err, jetstream.ErrBucketNotFound):
		return nil, fmt.Errorf("open %s: %w", checkpointBucket, err)
	}
	return checkpoints, nil
}

// Offsets returns the offsets of the stored checkpoints, in ascending order.
func (c *Checkpoints) Offsets(ctx context.Context) ([]int64, error) {
	names, err := c.list(ctx)
	if err != nil {
		return nil, err
	}
	var offsets []int64
	for _, name := range names {
		if text, ok := strings.CutPrefix(name, c.prefix); ok {
			offset, _ := strconv.ParseInt(text, 10, 64) // objectName wrote it
			offsets = append(offsets, offset)
		}
	}
	slices.Sort(offsets)
	return offsets, nil
}

// list returns the names of the objects of all series.
func (c *Checkpoints) list(ctx context.Context) ([]string, error) {
	if c.store == nil {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	objects, err := c.store.List(ctx)
	if err != nil && !errors.Is(err, jetstream.ErrNoObjectsFound) {
		return nil, fmt.Errorf("list checkpoints: %w", err)
	}
	var names []string
	for _, object := range objects {
		names = append(names, object.Name)
	}
	return names, nil
}

// Get returns the checkpoint at one of the Offsets.
func (c *Checkpoints) Get(ctx context.Context, offset int64) ([]byte, error) {
	return c.get(ctx, c.objectName(offset))
}

func (c *Checkpoints) get(ctx context.Context, name string) ([]byte, error) {
	data, err := c.registry.readObject(ctx, c.store, name)
	if errors.Is(err, ErrBlobDeleted) || errors.Is(err, ErrBlobDamaged) {
		return nil, fmt.Errorf("%w: %w", ErrCheckpointUnreadable, err)
	}
	if err != nil {
		return nil, fmt.Errorf("get checkpoint: %w", err)
	}
	return data, nil
}

// Put stores a checkpoint.
func (c *Checkpoints) Put(ctx context.Context, offset int64, data []byte) error {
	return c.put(ctx, c.objectName(offset), data)
}

func (c *Checkpoints) put(ctx context.Context, name string, data []byte) error {
	ctx, cancel := context.WithTimeout(ctx, transferTimeout)
	defer cancel()
	if c.store == nil {
		store, err := openObjectStore(ctx, c.registry.js, checkpointBucket)
		if err != nil {
			return fmt.Errorf("store checkpoint: %w", explainNoRoom(err))
		}
		c.store = c.registry.withCopies(store)
	}
	if _, err := c.store.PutBytes(ctx, name, data); err != nil {
		return fmt.Errorf("store checkpoint: %w", explainNoRoom(err))
	}
	return nil
}

// explainNoRoom adds what to do to an error by which JetStream says that it is full.
func explainNoRoom(err error) error {
	const accountFull, serverFull, storageFull = 10002, 10023, 10047 // the NATS client has no names for these
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	if !ok || !slices.Contains([]jetstream.ErrorCode{accountFull, serverFull, storageFull}, refusal.ErrorCode) {
		return err
	}
	return fmt.Errorf("NATS has no room: free some of its disk or raise its max_file_store, and restart it: %w", err)
}

// Prune deletes the checkpoints that choose picks from the list of all their offsets, and returns the offsets of the others.
func (c *Checkpoints) Prune(ctx context.Context, choose func(offset int64, all []int64) bool) ([]int64, error) {
	all, err := c.Offsets(ctx)
	if err != nil {
		return nil, err
	}
	var kept []int64
	for _, offset := range all {
		if !choose(offset, all) {
			kept = append(kept, offset)
			continue
		}
		if err := c.store.Delete(ctx, c.objectName(offset)); err != nil {
			return nil, fmt.Errorf("delete checkpoint: %w", err)
		}
	}
	return kept, nil
}

func (c *Checkpoints) objectName(offset int64) string {
	return c.prefix + strconv.FormatInt(offset, 10)
}
