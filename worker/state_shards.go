package worker

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/skysieve/skysieve/internal/exec/stateful"
	"github.com/skysieve/skysieve/internal/infra/kafka"
	"github.com/skysieve/skysieve/internal/sql/dataflow"
	"github.com/skysieve/skysieve/internal/store/source"
)

// A user whose queries are split has a runtime for each shard, besides the one that is their home. To the state task, each shard is
// one more owner, with a queue, a position, stops and checkpoints of its own. Shard 3 has the third part of each of the user's split queries.
// Package stateful says what the runtimes send each other.

// ownerName returns the key of the log's records for one of a user's runtimes. It is stored format.
//
// The key of a shard is "user.shard.n". Kafka hashes a key to find its partition, so n is the first number that puts the shard
// that many partitions after the user's home. No two of a user's shards then share a partition, and so each can have its own worker.
func ownerName(user string, shard int) string {
	if shard == stateful.Home {
		return user
	}
	wanted := (partitionOf(user, dataflow.MaxShards) + shard) % dataflow.MaxShards
	for n := 0; ; n++ {
		name := fmt.Sprintf("%s.%d.%d", user, shard, n)
		if partitionOf(name, dataflow.MaxShards) == wanted {
			return name
		}
	}
}

// splitOwnerName is the inverse of ownerName.
func splitOwnerName(name string) (user string, shard int) {
	user, rest, _ := strings.Cut(name, ".")
	number, _, _ := strings.Cut(rest, ".")
	shard, _ = strconv.Atoi(number) // a home has none, and is shard zero
	return user, shard
}

// partitionOf returns the partition to which an owner's records are written, if the log has so many.
func partitionOf(owner string, partitions int) int {
	partitioner := kgo.StickyKeyPartitioner(nil).ForTopic(kafka.DefaultStateTopic) // it hashes keys as the client's default does
	return partitioner.Partition(&kgo.Record{Key: []byte(owner)}, partitions)
}

// connectShards tells a new runtime which of its user's runtimes it is, and how to reach the others.
func (o *ownerTask) connectShards() {
	names := map[int]string{}
	o.runtime.Shard = o.shard
	o.runtime.Address = func(shard int) string {
		if names[shard] == "" {
			names[shard] = ownerName(o.user, shard)
		}
		return names[shard]
	}
	if o.cfg.Delivery != exactlyOnce { // in a transaction, a result that is not committed is never seen
		o.runtime.AwaitCommit = func() error {
			o.pacer.release()
			return o.queue.waitForCommit()
		}
	}
}

// addParallelism has each record for a user's home say how many shards that user's jobs have.
func addParallelism(records []*stateful.LogRecord, users map[string]*source.OwnerJobs) {
	for _, record := range records {
		if owned := users[record.Owner]; owned != nil {
			record.Parallelism = owned.Parallelism
		}
	}
}

// wakeShards returns an empty record for each shard that a user has in any of some sets of jobs, which may be nil.
// A shard finds that a job has been removed, suspended or resumed only when it applies a record.
func wakeShards(user string, sets ...*source.OwnerJobs) []*stateful.LogRecord {
	shards := 0
	for _, owned := range sets {
		if owned != nil {
			shards = max(shards, len(owned.Shards))
		}
	}
	var records []*stateful.LogRecord
	for shard := 1; shard <= shards; shard++ {
		records = append(records, &stateful.LogRecord{Owner: ownerName(user, shard)})
	}
	return records
}
