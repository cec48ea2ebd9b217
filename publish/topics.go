package publish

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/skysieve/skysieve/internal/infra/kafka"
)

// topics is what a producer knows of the topics that it writes.
type topics struct {
	// exists has the topics that have been found or created.
	exists map[string]bool
	// configs has the settings of views' topics. Other topics take the broker's defaults.
	configs map[string]map[string]string
}

// ensure creates those of the records' topics that are not known to exist.
func (t *topics) ensure(ctx context.Context, client *kgo.Client, records []*kgo.Record) error {
	if len(t.exists) == 0 {
		// Nearly all topics exist. Asking for each to be created would hold up its filter's first result.
		existing, _ := kadm.NewClient(client).ListTopics(ctx)
		for _, topic := range existing {
			t.exists[topic.Topic] = topic.Err == nil
		}
	}
	var errs []error
	var small, large []string
	for _, r := range records {
		if t.exists[r.Topic] {
			continue
		}
		t.exists[r.Topic] = true
		switch {
		case kafka.IsStateTopic(r.Topic):
			errs = append(errs, kafka.EnsureStateTopics(ctx, client, r.Topic))
		case t.configs[r.Topic] != nil:
			errs = append(errs, kafka.EnsureTopics(ctx, client, kafka.TopicSettings{Large: true, Configs: t.configs[r.Topic]}, r.Topic))
		case kafka.IsSmall(r.Topic):
			small = append(small, r.Topic)
		default:
			large = append(large, r.Topic)
		}
	}
	if small != nil {
		errs = append(errs, kafka.EnsureTopics(ctx, client, kafka.TopicSettings{}, small...))
	}
	if large != nil {
		errs = append(errs, kafka.EnsureTopics(ctx, client, kafka.TopicSettings{Large: true}, large...))
	}
	return errors.Join(errs...)
}
