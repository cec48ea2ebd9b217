package replay

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/infra/fault"
	"github.com/skysieve/skysieve/internal/infra/kafka"
	"github.com/skysieve/skysieve/internal/infra/wire"
	"github.com/skysieve/skysieve/internal/service/access"
	"github.com/skysieve/skysieve/internal/store/archiver"
	"github.com/skysieve/skysieve/internal/store/registry"
	"github.com/skysieve/skysieve/internal/store/source"
	"github.com/skysieve/skysieve/publish"
)

// lettersAtOnce is how many dead letters are read at a time. It is small because each may be a whole alert.
const lettersAtOnce = 100

// waitingOffsets checks the user's rights, and returns the offsets of the dead letters that have not been retried.
func (s *Service) waitingOffsets(ctx context.Context, by *registry.User) (batch.Ranges, error) {
	if err := access.RequireAdmin(by, "see or retry dead letters"); err != nil {
		return nil, err
	}
	waiting, err := kafka.Retained(ctx, s.Kafka, kafka.DeadLettersTopic)
	if err != nil || len(waiting) == 0 {
		return nil, err
	}
	retried, err := s.Cluster.Offsets(ctx, s.Kafka, kafka.DeadLettersGroup, kafka.DeadLettersTopic)
	if err != nil {
		return nil, err
	}
	for partition, offset := range retried {
		waiting = waiting.Without(batch.Ranges{{Topic: kafka.DeadLettersTopic, Partition: partition, First: -1, Last: offset - 1}})
	}
	return waiting, nil
}

// RetryDeadLetters runs the current filters over the waiting dead letters. Each letter keeps its original offset and time.
func (s *Service) RetryDeadLetters(ctx context.Context, by *registry.User) (*wire.Retried, error) {
	unlock, err := s.lockWork("a retry of the dead letters")
	if err != nil {
		return nil, err
	}
	defer unlock()
	waiting, err := s.waitingOffsets(ctx, by)
	if err != nil {
		return nil, err
	}
	report := &wire.Retried{}
	reruns := map[string]*rerun{} // by the name of their stream
	defer func() {
		for _, r := range reruns {
			r.close()
		}
	}()
	err = s.Cluster.Reread(ctx, waiting, lettersAtOnce, func(part batch.Ranges, records []*kgo.Record) error {
		report.Letters += len(records)
		byStream := map[string][]engine.Unreadable{}
		for _, record := range records {
			stream, letter := publish.ReadDeadLetter(record)
			byStream[stream] = append(byStream[stream], letter)
		}
		for _, stream := range slices.Sorted(maps.Keys(byStream)) {
			if err := s.retryLetters(ctx, stream, byStream[stream], reruns, report); err != nil {
				return err
			}
		}
		return s.commitRetried(ctx, part)
	})
	if err != nil {
		return nil, err
	}
	if report.Unreadable == 0 {
		for stream := range reruns {
			if err := s.Usage.ForgetUnreadable(ctx, stream); err != nil {
				return nil, err
			}
		}
	}
	return report, nil
}

// commitRetried records that some dead letters have been retried.
func (s *Service) commitRetried(ctx context.Context, retried batch.Ranges) error {
	var offsets kadm.Offsets
	for _, r := range retried {
		offsets.AddOffset(r.Topic, r.Partition, r.Last+1, -1)
	}
	return s.Cluster.SetOffsets(ctx, s.Kafka, kafka.DeadLettersGroup, offsets)
}

// retryLetters runs a stream's filters over some of its dead letters. It adds the stream's rerun to reruns, if it is not there yet.
func (s *Service) retryLetters(ctx context.Context, stream string, letters []engine.Unreadable, reruns map[string]*rerun, report *wire.Retried) error {
	r := reruns[stream]
	if r == nil {
		src, readers := s.findStream(stream)
		if src == nil {
			report.Unreadable += len(letters)
			return s.writeBack(ctx, stream, letters)
		}
		r = s.newRerun(ctx, stream, src, readers)
		reruns[stream] = r
	}
	var messages []batch.Message
	for _, letter := range letters {
		messages = append(messages, letter.Message)
	}
	if err := s.archiveLetters(ctx, stream, messages); err != nil {
		return err
	}
	err := r.filter(ctx, messages, func(o *engine.Outcome) error {
		if err := r.publisher.Publish(ctx, o); err != nil {
			return err
		}
		report.Unreadable += len(o.Unreadable)
		report.Alerts += o.Alerts
		report.Delivered += len(o.Results)
		return nil
	})
	if err != nil {
		return err
	}
	return r.endRound(ctx)
}

// archiveLetters stores the alerts of a survey's dead letters. It comes before the filters, since it alone can be repeated without harm.
func (s *Service) archiveLetters(ctx context.Context, stream string, messages []batch.Message) error {
	src, _ := s.findStream(stream)
	if s.Archive == nil || src == nil || src.Survey == nil {
		return nil
	}
	if err := archiver.Store(ctx, s.Archive, src, s.Reference, messages, s.Log); err != nil {
		return fmt.Errorf("store the dead letters in the archive: %w", err)
	}
	return nil
}

// writeBack appends the dead letters of a stream that has been dropped to their topic again, so that they keep waiting.
func (s *Service) writeBack(ctx context.Context, stream string, letters []engine.Unreadable) error {
	producer := publish.NewProducer(s.Cluster, s.RefusalGrace, s.Log)
	defer producer.Close()
	return producer.WriteOutcomes(ctx, nil, stream, fault.Produced, &engine.Outcome{Unreadable: letters})
}

// findStream returns a stream, by the name that workers give it, and the filters that read it. The stream is nil if there is none.
func (s *Service) findStream(name string) (*source.Source, []*registry.Filter) {
	owner, stream, isDeclared := strings.Cut(name, ".")
	if !isDeclared {
		owner, stream = "", name
	}
	scope, err := s.Checker.Scope(owner, stream)
	if err != nil || stream == "" {
		return nil, nil
	}
	src := scope.Find(stream)
	now := s.Registry.Snapshot()
	return src, source.Readers(now, src.Stream, now.Stream(owner, stream))
}
