package control

import (
	"context"
	"regexp"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/skysieve/skysieve/internal/kafka"
	"github.com/skysieve/skysieve/internal/plan"
	"github.com/skysieve/skysieve/internal/registry"
	"github.com/skysieve/skysieve/internal/source"
)

// sameTopic reports whether Kafka takes two names for the same.
func sameTopic(a, b string) bool {
	return strings.ReplaceAll(a, ".", "_") == strings.ReplaceAll(b, ".", "_")
}

func isInternal(topic string) bool { return kafka.IsOwnTopic(topic) || strings.HasPrefix(topic, "__") }

// openToStreams reports whether any user may declare a stream over a topic.
func (s *Service) openToStreams(topic string) bool {
	allowed, _ := regexp.MatchString("^(?:"+s.Config.StreamTopics+")$", topic) // checked with the settings
	return allowed
}

func (s *Service) isInput(now *registry.Snapshot, topic string) bool {
	for _, src := range s.Sources.Builtin {
		if src.Reads(topic) {
			return true
		}
	}
	for _, stream := range now.Streams() {
		if d, err := source.Declaration(stream); err == nil && sameTopic(d.Topic, topic) {
			return true
		}
	}
	return s.openToStreams(topic)
}

// claimTopic reserves a topic of its owner's choosing for a filter.
func (s *Service) claimTopic(ctx context.Context, by *registry.User, f *registry.Filter, topic string) error {
	now := s.Registry.Snapshot()
	switch {
	case !plan.ValidTopic(topic):
		return refuse(ErrInvalid, "a topic's name has 1 to 249 letters, digits, dots, hyphens and underscores")
	case isInternal(topic):
		return refuse(ErrInvalid, "topics whose names begin with skysieve or __ are internal")
	case s.isInput(now, topic):
		return refuse(ErrInvalid, "the topic %s is an input, so results cannot go there", topic)
	}
	taken := refuse(ErrConflict, "the topic %s is taken", topic)
	for _, other := range now.Filters() {
		if other.UID != f.UID && sameTopic(other.Topic(), topic) {
			return taken
		}
	}
	_, err := s.Registry.ChangeTopicClaim(ctx, topic, func(old *registry.TopicClaim) (*registry.TopicClaim, error) {
		claim := &registry.TopicClaim{Topic: topic, Owner: f.Owner}
		if old != nil && (old.Topic != topic || old.Owner != f.Owner && !by.Admin) {
			return nil, taken
		} else if old != nil || by.Admin {
			return claim, nil
		}
		// It may be some other program's.
		topics, err := kadm.NewClient(s.Kafka).ListTopics(ctx)
		for existing := range topics {
			if sameTopic(existing, topic) {
				return nil, refuse(ErrConflict, "the topic %s exists already, so only an administrator can give it to a filter", existing)
			}
		}
		return claim, err
	})
	return err
}
