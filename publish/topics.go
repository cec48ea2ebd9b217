package publish

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/infra/kafka"
)

// topics is what a producer knows of the topics that it writes.
type topics struct {
	// exists has the topics that have been found or created.
	exists map[string]bool
	// configs has the settings of views' topics. Other topics take the broker's defaults.
	configs map[string]map[string]string
}

// noteConfigs remembers the settings that the topics of an outcome's results need.
func (t *topics) noteConfigs(o *engine.Outcome) {
	for i := range o.Results {
		if f := o.Results[i].Filter; f.TopicConfig != nil {
			t.configs[f.Topic] = f.TopicConfig
		}
	}
}

// ensure creates those of the batches' topics that are not known to exist.
func (t *topics) ensure(ctx context.Context, client *kgo.Client, batches []*topicBatch) error {
	if len(t.exists) == 0 {
		// Nearly all topics exist. Asking for each to be created would hold up its filter's first result.
		existing, _ := kadm.NewClient(client).ListTopics(ctx)
		for _, topic := range existing {
			t.exists[topic.Topic] = topic.Err == nil
		}
	}
	var errs []error
	var small, large []string
	for _, b := range batches {
		if t.exists[b.topic] {
			continue
		}
		t.exists[b.topic] = true
		switch {
		case kafka.IsStateTopic(b.topic):
			errs = append(errs, kafka.EnsureStateTopics(ctx, client, b.topic))
		case t.configs[b.topic] != nil:
			errs = append(errs, kafka.EnsureTopics(ctx, client, kafka.TopicSettings{Large: true, Configs: t.configs[b.topic]}, b.topic))
		case kafka.IsSmall(b.topic):
			small = append(small, b.topic)
		default:
			large = append(large, b.topic)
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
