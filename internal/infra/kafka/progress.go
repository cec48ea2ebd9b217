package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Progress is how far a consumer group has got.
type Progress struct {
	Group      string      `json:"group"`
	State      string      `json:"state" doc:"Kafka's word for it, such as Stable, or Empty if it has no members."`
	Members    []string    `json:"members" doc:"Their client ids."`
	Lag        int64       `json:"lag" doc:"Summed over the partitions."`
	Partitions []Partition `json:"partitions"`
	NotBegun   []string    `json:"not_begun,omitempty" doc:"Topics that hold records, of which none has been committed."`
	Note       string      `json:"note,omitempty" doc:"Where the group began to read, for a week after it began."`
	Blocked    string      `json:"blocked,omitempty" doc:"Why the workers do not read the stream, or one of its partitions."`

	topicIDs map[string]topicID
}

// Partition is a group's progress in one partition.
type Partition struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Owner     string `json:"owner,omitempty" doc:"The member that has it."`
	Committed *int64 `json:"committed,omitempty" doc:"The next offset to be read. Absent before the first commit."`
	Start     int64  `json:"start"`
	End       int64  `json:"end"`
	Lag       int64  `json:"lag" doc:"The offsets still to be read. A transaction's marker takes one too."`
	Expired   int64  `json:"expired,omitempty" doc:"The offsets after the committed one that have fallen out of retention."`
	Recorded  *int64 `json:"recorded,omitempty" doc:"skysieve's own copy of the committed offset."`
	Note      string `json:"note,omitempty" doc:"Why reading did not, or will not, simply go on from a commit. It is shown for a week."`
	Error     string `json:"error,omitempty" doc:"Why its offsets are not known."`
}

// ReadProgress asks how far a group has got in the topics that it is meant to read.
func ReadProgress(ctx context.Context, client *kgo.Client, group string, reads func(topic string) bool) (Progress, error) {
	return NewProgressReader(ctx, client)(group, reads)
}

// NewProgressReader returns a function like [ReadProgress], for several groups at once. It is safe for concurrent use.
// It lists the topics only once, since that is slow when each of thousands of filters has one.
func NewProgressReader(ctx context.Context, client *kgo.Client) func(group string, reads func(topic string) bool) (Progress, error) {
	admin := kadm.NewClient(client)
	listTopics := sync.OnceValues(func() (kadm.TopicDetails, error) { return admin.ListTopics(ctx) })
	return func(group string, reads func(string) bool) (Progress, error) {
		return readProgress(ctx, admin, listTopics, group, reads)
	}
}

func readProgress(
	ctx context.Context, admin *kadm.Client, listTopics func() (kadm.TopicDetails, error), group string, reads func(topic string) bool,
) (Progress, error) {
	p := Progress{Group: group, State: "Empty", Members: []string{}, Partitions: []Partition{}, topicIDs: map[string]topicID{}}
	owners, err := p.readMembers(ctx, admin)
	if err != nil {
		return p, fmt.Errorf("describe group: %w", err)
	}
	all, err := listTopics()
	if err != nil {
		return p, fmt.Errorf("list topics: %w", err)
	}
	topics := kadm.TopicDetails{}
	for name, topic := range all {
		if reads(name) {
			topics[name] = topic
		}
	}
	if len(topics) == 0 {
		return p, nil // an empty list of topics would ask for the offsets of all topics
	}
	// The commits are read before the ends, so that no commit appears to be past the end of its partition.
	commits, err := admin.FetchOffsets(ctx, group)
	if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return p, fmt.Errorf("fetch offsets: %w", err)
	}
	// A failure here shows in the partitions that it concerns.
	starts, startsErr := admin.ListStartOffsets(ctx, topics.Names()...)
	ends, endsErr := admin.ListEndOffsets(ctx, topics.Names()...)
	for _, topic := range topics.Sorted() {
		p.topicIDs[topic.Topic] = idOf(topic)
		begun := false
		lagBefore := p.Lag
		for _, detail := range topic.Partitions.Sorted() {
			part := Partition{Topic: topic.Topic, Partition: detail.Partition, Owner: owners[topic.Topic][detail.Partition]}
			commit, committed := commits.Lookup(part.Topic, part.Partition)
			if committed && commit.Err == nil && commit.At >= 0 {
				part.Committed = &commit.At
				begun = true
			}
			start, hasStart := starts.Lookup(part.Topic, part.Partition)
			end, hasEnd := ends.Lookup(part.Topic, part.Partition)
			if err := cmp.Or(commit.Err, start.Err, end.Err); err != nil || !hasStart || !hasEnd {
				part.Error = cmp.Or(err, startsErr, endsErr, errNoOffsets).Error()
			} else {
				part.measure(start.Offset, end.Offset)
			}
			p.Partitions = append(p.Partitions, part)
			p.Lag += part.Lag
		}
		if !begun && p.Lag > lagBefore {
			p.NotBegun = append(p.NotBegun, topic.Topic)
		}
	}
	return p, nil
}

func (p *Partition) measure(start, end int64) {
	next := *cmp.Or(p.Committed, p.Recorded, &start)
	p.Start, p.End = start, end
	p.Lag = max(end-max(next, start), 0)
	p.Expired = max(start-next, 0)
}

// readMembers fills in the group's state and members, and returns the member that has each partition.
func (p *Progress) readMembers(ctx context.Context, admin *kadm.Client) (map[string]map[int32]string, error) {
	groups, err := admin.DescribeGroups(ctx, p.Group)
	group := groups[p.Group]
	err = cmp.Or(err, group.Err)
	if errors.Is(err, kerr.GroupIDNotFound) || err == nil && group.State == "Dead" {
		return nil, nil // nobody has joined it yet
	}
	if err != nil {
		return nil, err
	}
	owners := map[string]map[int32]string{}
	p.State = group.State
	for _, m := range group.Members {
		p.Members = append(p.Members, m.ClientID)
		assigned, ok := m.Assigned.AsConsumer()
		if !ok {
			continue
		}
		for _, t := range assigned.Topics {
			if owners[t.Topic] == nil {
				owners[t.Topic] = map[int32]string{}
			}
			for _, partition := range t.Partitions {
				owners[t.Topic][partition] = m.ClientID
			}
		}
	}
	slices.Sort(p.Members)
	return owners, nil
}
