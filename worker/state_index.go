package worker

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/skysieve/skysieve/internal/store/registry"
	"github.com/skysieve/skysieve/internal/store/source"
)

// indexPrefix begins a stored index. An index is stored where earlier releases kept one checkpoint for all the owners in a partition.
// They take this byte for a newer format and wait, where they would otherwise find the log cut short and give the state up.
var indexPrefix = []byte{2}

// partitionIndex is stored before the log is deleted up to an offset. It tells an owner who has lost its checkpoints
// from one who never needed any. Its JSON is stored format.
type partitionIndex struct {
	// Owners had state at that offset.
	Owners []string `json:"owners"`

	offset int64
	// shared is set if an earlier release's checkpoint was found in place of an index.
	shared []byte
}

// readIndex returns the index that goes with the start of the log, or the latest shared checkpoint that is not past limit.
// p.indexMu must be held.
func (p *statePartition) readIndex(logStart, limit int64) (partitionIndex, error) {
	indexes, err := p.registry.Checkpoints(p.ctx, p.storedName())
	if err != nil {
		return partitionIndex{}, err
	}
	offsets, err := indexes.Offsets(p.ctx)
	if err != nil {
		return partitionIndex{}, err
	}
	for _, offset := range slices.Backward(offsets) {
		if offset < logStart {
			break
		}
		data, err := indexes.Get(p.ctx, offset)
		if errors.Is(err, registry.ErrCheckpointUnreadable) {
			p.log.Error("passing over a checkpoint", "offset", offset, "error", err)
			continue
		}
		if err != nil {
			return partitionIndex{}, err
		}
		index := partitionIndex{offset: offset}
		text, isIndex := bytes.CutPrefix(data, indexPrefix)
		if isIndex && json.Unmarshal(text, &index) == nil {
			return index, nil
		}
		if !isIndex && offset <= limit {
			return partitionIndex{offset: offset, shared: data}, nil
		}
	}
	// Any owner of today may have had state in the part of the log that is gone. Later owners have not, so that is put on record.
	index := partitionIndex{Owners: p.registeredOwners(), offset: logStart}
	if logStart == 0 {
		return index, nil
	}
	return index, p.writeIndex(indexes, index)
}

func (p *statePartition) writeIndex(indexes *registry.Checkpoints, index partitionIndex) error {
	text, _ := json.Marshal(index) // strings cannot fail
	return indexes.Put(p.ctx, index.offset, slices.Concat(indexPrefix, text))
}

// registeredOwners returns the users and shards that have jobs, and whose records are written to this partition.
func (p *statePartition) registeredOwners() []string {
	return p.ownersAmong(p.jobs.At(p.registry.Snapshot()))
}

// ownersAmong picks this partition's owners. It leaves out a user with no job, as when their only query cannot be planned.
// That user takes no checkpoints, and would keep the log from being deleted.
func (p *statePartition) ownersAmong(users map[string]*source.OwnerJobs) []string {
	var owners []string
	for user, owned := range users {
		if len(owned.Jobs) == 0 {
			continue
		}
		for shard := range len(owned.Shards) + 1 {
			if name := ownerName(user, shard); partitionOf(name, p.count) == int(p.id.Partition) {
				owners = append(owners, name)
			}
		}
	}
	return owners
}

// trimLog deletes the part of the log that no owner needs.
func (p *statePartition) trimLog() error {
	p.indexMu.Lock()
	defer p.indexMu.Unlock()
	index := p.neededFrom()
	if index.offset <= p.trimmedTo || index.offset == math.MaxInt64 {
		return nil
	}
	indexes, err := p.registry.Checkpoints(p.ctx, p.storedName())
	if err != nil {
		return err
	}
	if err := p.writeIndex(indexes, index); err != nil {
		return err
	}
	var before kadm.Offsets
	before.AddOffset(p.id.Topic, p.id.Partition, index.offset, -1)
	if _, err := kadm.NewClient(p.admin).DeleteRecords(p.ctx, before); err != nil {
		return fmt.Errorf("delete old records of the state log: %w", err)
	}
	p.trimmedTo = index.offset
	_, err = indexes.Prune(p.ctx, func(offset int64, _ []int64) bool { return offset < index.offset })
	return err
}

// neededFrom returns an index for the first offset that some owner needs. It starts the task of any owner who has had no record yet,
// since only that task can move the owner's checkpoints on.
func (p *statePartition) neededFrom() partitionIndex {
	index := partitionIndex{Owners: p.registeredOwners(), offset: math.MaxInt64}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, name := range index.Owners {
		index.offset = min(index.offset, p.owner(name).saver.neededFrom.Load())
	}
	index.offset = min(index.offset, p.committedOffset.Load())
	return index
}
