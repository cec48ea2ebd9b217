package worker

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/infra/kafka"
)

// logPosition says which records of a partition of the state log have had their results published. Its JSON is stored format.
//
// Several owners share a partition, and one may be far behind the others. The committed offset is that of the slowest,
// so it never passes a record that is unanswered. The rest is committed as that offset's metadata, and so in the same
// transaction as the results. A reader that ignores the metadata repeats results, and loses none.
//
// The metadata has room for some eighty owners who are behind. A larger position is written to the log itself,
// also with the results, and the metadata has only that record's offset.
type logPosition struct {
	// Head is the next offset of every owner that is not in Behind.
	Head   int64                    `json:"head"`
	Behind map[string]ownerPosition `json:"behind,omitempty"`
}

// ownerPosition is how far one owner has got.
type ownerPosition struct {
	Next int64 `json:"n"`
	// Until is set while resumed queries catch up. The owner's other queries have answered all records before it already.
	Until int64 `json:"u,omitempty"`
}

// positionPointer is the metadata that stands for a position which is in the log. Its JSON is stored format.
type positionPointer struct {
	Offset *int64 `json:"position_at"`
}

// positionHeader marks a record of the log that is no owner's input. The header's value is a position.
const positionHeader = "skysieve-position"

// positionIn returns the position that a record of the log holds, or nil if it is an ordinary record.
func positionIn(r *kgo.Record) []byte {
	for _, header := range r.Headers {
		if header.Key == positionHeader {
			return header.Value
		}
	}
	return nil
}

// readLogPosition is the inverse of commit. Any other metadata means that all owners are at the committed offset.
// reread reads the partition's records from one offset to just before another.
func readLogPosition(commit kafka.Commit, reread func(from, to int64, handle func(*kgo.Record) error) error) (logPosition, error) {
	text := []byte(commit.Metadata)
	var pointer positionPointer
	if json.Unmarshal(text, &pointer) == nil && pointer.Offset != nil {
		text = nil
		err := reread(*pointer.Offset, *pointer.Offset+1, func(r *kgo.Record) error {
			text = positionIn(r)
			return nil
		})
		if err != nil && !errors.Is(err, kerr.OffsetOutOfRange) {
			return logPosition{}, fmt.Errorf("read the users' positions: %w", err)
		}
	}
	var position logPosition
	if json.Unmarshal(text, &position) == nil && position.slowest() == commit.Offset {
		return position, nil
	}
	return logPosition{Head: commit.Offset}, nil
}

func (p logPosition) slowest() int64 {
	slowest := p.Head
	for _, owner := range p.Behind {
		slowest = min(slowest, owner.Next)
	}
	return slowest
}

// commit returns the position in the form that Kafka stores. If it is too large for the metadata, write must append a record to the log.
func (p logPosition) commit(partition batch.Partition, write func(*kgo.Record) error) (kafka.Commit, error) {
	metadata, _ := json.Marshal(p) // strings and numbers cannot fail
	if len(metadata) > kafka.MaxCommitMetadata {
		record := &kgo.Record{
			Topic:   partition.Topic,
			Key:     []byte(slices.Min(slices.Collect(maps.Keys(p.Behind)))), // any owner's name leads to this partition
			Headers: []kgo.RecordHeader{{Key: positionHeader, Value: metadata}},
		}
		if err := write(record); err != nil {
			return kafka.Commit{}, fmt.Errorf("write the users' positions: %w", err)
		}
		metadata, _ = json.Marshal(positionPointer{&record.Offset})
	}
	return kafka.Commit{Partition: partition, Offset: p.slowest(), Metadata: string(metadata)}, nil
}
