package kafka

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/skysieve/skysieve/internal/data/batch"
)

// startChoice is the operator's choice of where a new group starts. It is recorded before the group's cluster is asked anything,
// so "now" stays the same moment however long that cluster is down.
type startChoice struct {
	// From is zero for the earliest record.
	From time.Time `json:"from,omitzero"`
}

// startOffsets is where a group starts in the partitions in which it has never had an offset. Without From, that is their beginning.
//
// The time is turned into offsets once. A partition that appears later is then read whole, whatever its records' timestamps say.
type startOffsets struct {
	// Name is the group's name without its prefix.
	Name string    `json:"name"`
	From time.Time `json:"from,omitzero"`
	// Pattern matched the group's topics at the time, and Topics has each that existed.
	Pattern string `json:"pattern,omitempty"`
	Topics  Starts `json:"topics,omitempty"`

	Note  string    `json:"note,omitempty"`
	Noted time.Time `json:"noted,omitzero"`
}

// ErrOffsetsLost says that a group will not start by itself, because it would read everything for a second time.
var ErrOffsetsLost = errors.New("the stream has been read before, but Kafka has no offsets for it and neither has " + OffsetsTopic +
	"; set SKYSIEVE_START to earliest, now or the time at which reading stopped, and start the workers again")

// PrepareOffsets makes sure that the record of offsets can be read and written. It creates its topic if need be.
func (c *Cluster) PrepareOffsets(ctx context.Context) error {
	return c.withOffsets(ctx, func(store *offsetStore) error {
		return store.write(ctx, map[entryKey]any{store.key(kindBlocked, ""): nil}) // this deletes nothing
	})
}

// ChooseStart records where a group is to start if it turns out to be new, unless that has been chosen already.
// A zero time stands for the earliest record. It uses only skysieve's own cluster.
func (c *Cluster) ChooseStart(ctx context.Context, name string, from time.Time) error {
	return c.withOffsets(ctx, func(store *offsetStore) error {
		key := store.key(kindChoice, c.Group(name))
		if readFirstEntry[startChoice](store, key) != nil {
			return nil
		}
		key.Writer = rand.Text()
		return store.write(ctx, map[entryKey]any{key: startChoice{From: from.UTC()}})
	})
}

// SettleStart records the offsets at which a group starts, unless that has been done. It must succeed before the group is joined.
// pattern matches the group's topics.
//
// wasRead is asked only if there is no trace of the group. If it says that the topics have been read all the same,
// and the operator has not chosen a start, the error is [ErrOffsetsLost].
func (c *Cluster) SettleStart(ctx context.Context, name, pattern string, wasRead func(context.Context) (bool, error)) error {
	return c.withOffsets(ctx, func(store *offsetStore) error {
		key := store.key(kindStart, c.Group(name))
		if readFirstEntry[startOffsets](store, key) != nil {
			return nil
		}
		client, err := c.Connect(ctx)
		if err != nil {
			return err
		}
		defer client.Close()
		start := &startOffsets{Name: name}
		isNew, err := store.hasNoOffsets(ctx, client, key.Group)
		if err == nil && isNew {
			err = c.startNewGroup(ctx, store, client, start, pattern, wasRead)
		}
		if err != nil {
			return err
		}
		key.Writer = rand.Text()
		return store.write(ctx, map[entryKey]any{key: start})
	})
}

// NoteStart records that a group which always starts at the earliest record is about to be joined.
// If it has been joined before, and yet there is no trace of it, NoteStart says in the log and in the record that it reads everything again.
func (c *Cluster) NoteStart(ctx context.Context, name string, wasJoined bool) error {
	return c.withOffsets(ctx, func(store *offsetStore) error {
		key := store.key(kindStart, c.Group(name))
		if readFirstEntry[startOffsets](store, key) != nil {
			return nil
		}
		start := &startOffsets{Name: name}
		if wasJoined {
			client, err := c.Connect(ctx)
			if err != nil {
				return err
			}
			defer client.Close()
			isLost, err := store.hasNoOffsets(ctx, client, key.Group)
			if err != nil {
				return err
			}
			if isLost {
				start.Note = "the group's offsets and skysieve's record of them were lost, so reading began again at the earliest record, " +
					"and results may be repeated"
				start.Noted = time.Now().UTC()
				c.log.Warn(start.Note, "group", key.Group)
			}
		}
		key.Writer = rand.Text()
		return store.write(ctx, map[entryKey]any{key: start})
	})
}

// hasNoOffsets reports whether neither Kafka nor the record has an offset of a group.
func (s *offsetStore) hasNoOffsets(ctx context.Context, client *kgo.Client, group string) (bool, error) {
	for key := range s.keysOf(kindOffset) {
		if key.Group == group {
			return false, nil
		}
	}
	commits, err := fetchCommits(ctx, client, group)
	return len(commits) == 0, err
}

// startNewGroup fills in the start of a group that has no offsets.
func (c *Cluster) startNewGroup(
	ctx context.Context, store *offsetStore, client *kgo.Client, start *startOffsets, pattern string, wasRead func(context.Context) (bool, error),
) error {
	group := c.Group(start.Name)
	read, err := wasRead(ctx)
	if err != nil {
		return fmt.Errorf("find out whether the stream has been read before: %w", err)
	}
	isLost := read && !store.wasReadUnderAnotherPrefix(start.Name)
	choice := readFirstEntry[startChoice](store, store.key(kindChoice, group))
	switch {
	case choice == nil && isLost:
		return ErrOffsetsLost
	case choice == nil:
		return nil
	}
	from := "the earliest record"
	if !choice.From.IsZero() {
		from = choice.From.Format(time.RFC3339)
		start.From, start.Pattern = choice.From, pattern
		if start.Topics, err = findStarts(ctx, client, pattern, Point{Time: choice.From}); err != nil {
			return fmt.Errorf("find the offsets for SKYSIEVE_START: %w", err)
		}
	}
	start.Note, start.Noted = "the group was new, so reading began at "+from+", as SKYSIEVE_START says", time.Now().UTC()
	if isLost {
		start.Note = "the group's offsets and skysieve's record of them were lost, so reading began at " + from + ", as SKYSIEVE_START says"
		c.log.Warn(start.Note, "group", group)
	} else {
		c.log.Info(start.Note, "group", group)
	}
	return nil
}

// wasReadUnderAnotherPrefix reports whether the record knows a group of this name. If so, the record has not been lost,
// and the operator has changed the group's prefix in order to begin afresh.
func (s *offsetStore) wasReadUnderAnotherPrefix(name string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.started[name]
}

func matches(pattern, topic string) bool {
	matched, _ := regexp.MatchString(pattern, topic) // the pattern was checked when the settings were loaded
	return matched
}

// offset returns where the group starts in a partition. If that is the partition's beginning, chosen is false.
func (s *startOffsets) offset(ctx context.Context, client *kgo.Client, p topicPartition, id topicID) (offset int64, chosen bool, err error) {
	if s == nil || s.From.IsZero() {
		return 0, false, nil
	}
	if matches(s.Pattern, p.topic) {
		offset, chosen = s.Topics.In(batch.Partition{Topic: p.topic, Partition: p.id}, string(id))
		return offset, chosen, nil
	}
	// The pattern has been widened, so the topic may well be older than the start.
	offsets, err := offsetsAt(ctx, client, s.From, p.topic)
	offset, chosen = offsets[p]
	return offset, chosen, err
}
