// Package catchup stores the cursors of filters that are behind their stream.
//
// A consumer group's offset says that every filter has answered the alerts before it. A cursor is an exception to that: one unit
// of filters has answered only the alerts before the cursor, in one partition. A cursor does not change as the group reads on.
//
// A worker writes cursors to a compacted Kafka topic after the results that they cover, and before it commits.
// They are part of its transaction, if it has one. The worker that next gains the partition reads them with [Load].
package catchup

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/infra/kafka"
)

// format is the version of a stored cursor.
const format = 1

// Cursor says how far one unit has got in one partition.
type Cursor struct {
	engine.Unit
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	// TopicID tells the topic from a later one of the same name. It is empty if the broker gives topics no ids.
	TopicID string `json:"topic_id,omitempty"`
	// Queries has the UIDs of the stateful queries that wait for the alerts, if the unit is an owner's source operators.
	// If the cursor is shared, it lists the filters that share it.
	Queries []string `json:"queries,omitempty"`
	// Next is the first alert that the unit has not answered, and Time is roughly when that alert arrived.
	Next engine.Position `json:"next"`
	Time time.Time       `json:"time"`
	// End is how far the group had read when the cursor was written. It says what the unit has missed if the topic is deleted.
	End int64 `json:"end,omitempty"`
	// Revision is a revision of the registry that has the unit's filters.
	Revision uint64 `json:"revision"`
	// Start is set if the unit is one query that has not caught up since it began to read.
	Start *Start `json:"start,omitempty"`
	// Started is set only in the record that lists the IDs of the starts which have been carried out in the partition.
	// That record has no unit.
	Started []string `json:"started,omitempty"`
	// Done is set once the unit has caught up, and runs with the other filters again.
	Done bool `json:"done,omitempty"`
	Term Term `json:"term"`
}

// Start is where a query began to read a partition. It answers nothing before Offset, even if the group does.
type Start struct {
	Offset int64 `json:"offset"`
}

// IsShared reports whether the cursor is shared by filters that read the archive. Its unit is then only a name, and has no owner.
func (c *Cursor) IsShared() bool { return c.Owner == "" }

// Term orders the workers that have had a partition. A worker that was frozen may write a cursor after it has been replaced,
// so the cursor that counts is the last one of the highest term. That is also why a finished cursor is not a tombstone.
type Term struct {
	// End is the end of the topic when the worker loaded the cursors.
	End int64 `json:"end"`
	// Generation is the consumer group's at that time. It cannot serve alone, since it starts again if the group is deleted.
	Generation int32 `json:"generation"`
}

func (t Term) before(other Term) bool {
	return cmp.Or(cmp.Compare(t.End, other.End), cmp.Compare(t.Generation, other.Generation)) < 0
}

type stored struct {
	Format int `json:"format"`
	Cursor
}

// membersSuffix ends the key of the record that has the Queries of a shared cursor.
const membersSuffix = " members"

// Record returns the record that stores a cursor of a consumer group. It lacks the Queries of a shared one.
func (c Cursor) Record(group string) *kgo.Record {
	if c.IsShared() {
		c.Queries = nil
	}
	return c.record(group)
}

// MembersRecord returns the record that stores the Queries of a shared cursor. It must be written after [Cursor.Record].
// They have a record of their own because they may be hundreds, and seldom change, while the cursor moves many times a second.
func (c Cursor) MembersRecord(group string) *kgo.Record {
	c.Done = true // so that it is never taken for a cursor
	record := c.record(group)
	record.Key = append(record.Key, membersSuffix...)
	return record
}

// StartedRecord returns the record that stores a partition's Started.
func (c Cursor) StartedRecord(group string) *kgo.Record {
	c.Done = true // so that it is never taken for a cursor
	return c.record(group)
}

func (c Cursor) record(group string) *kgo.Record {
	value, _ := json.Marshal(stored{format, c}) // strings, numbers and the times of Kafka's records cannot fail
	key := fmt.Appendf(keyPrefix(group), "%s %d %s %s", c.Topic, c.Partition, c.Owner, c.UID)
	return &kgo.Record{Topic: kafka.CatchUpTopic, Key: key, Value: value}
}

func keyPrefix(group string) []byte { return []byte(group + " ") }

// Load returns the unfinished cursors of a consumer group, its lists of Started, and the end of the topic.
// It waits for any transaction that is open, since that may be the last of a partition's former owner.
func Load(ctx context.Context, cluster *kafka.Cluster, admin *kgo.Client, group string) (_ []Cursor, end int64, _ error) {
	all := latest{}
	err := kafka.ReadCompacted(ctx, admin, kafka.CatchUpTopic, func(extent kafka.Extent) error {
		clear(all)
		end = extent.End
		return cluster.Reread(ctx, extent.Offsets, 10_000, all.addAll(group))
	})
	if err != nil {
		return nil, 0, err
	}
	return append(all.unfinished(), all.started()...), end, nil
}

// latest has the cursor that counts for each key.
type latest map[string]Cursor

// addAll returns a handler that takes in the records of one consumer group.
func (l latest) addAll(group string) kafka.PartHandler {
	prefix := keyPrefix(group)
	return func(_ batch.Ranges, records []*kgo.Record) error {
		for _, r := range records {
			if !bytes.HasPrefix(r.Key, prefix) {
				continue
			}
			var s stored
			if err := json.Unmarshal(r.Value, &s); err != nil {
				return fmt.Errorf("offset %d is not a cursor: %w", r.Offset, err)
			}
			if s.Format > format {
				return fmt.Errorf("offset %d is in format %d, which needs a newer skysieve", r.Offset, s.Format)
			}
			if !s.Term.before(l[string(r.Key)].Term) {
				l[string(r.Key)] = s.Cursor
			}
		}
		return nil
	}
}

func (l latest) started() (lists []Cursor) {
	for _, c := range l {
		if c.Started != nil {
			lists = append(lists, c)
		}
	}
	return lists
}

func (l latest) unfinished() (cursors []Cursor) {
	for key, c := range l {
		if c.Done {
			continue
		}
		if c.IsShared() {
			c.Queries = l[key+membersSuffix].Queries
		}
		cursors = append(cursors, c)
	}
	return cursors
}
