package engine

import (
	"slices"

	"github.com/skysieve/skysieve/internal/data/batch"
)

// Restriction says which filters may see the alerts of a topic. It returns nil for a topic that is open to all.
// An engine asks once for each topic of each batch, so a change of rights applies from the next batch.
type Restriction func(topic string) (admits func(*Filter) bool)

// visibility hides the alerts of a batch's restricted topics from the filters that may not see them.
// The alerts stay in the batch, so they advance the watermark of every stateful query.
type visibility struct {
	alerts []batch.Alert
	// restricted lists the batch's restricted topics. For most batches it is empty.
	restricted []restrictedTopic
	// hidden lists those that the current filter may not see.
	hidden []string
}

type restrictedTopic struct {
	name   string
	admits func(*Filter) bool
	alerts int
}

func newVisibility(alerts []batch.Alert, restriction Restriction) visibility {
	v := visibility{alerts: alerts}
	if restriction == nil {
		return v
	}
	var topics []restrictedTopic
	current := -1 // the topic of the previous alert, which is usually that of the next one too
	for i := range alerts {
		name := alerts[i].Origin.Topic
		if current < 0 || topics[current].name != name {
			current = slices.IndexFunc(topics, func(t restrictedTopic) bool { return t.name == name })
		}
		if current < 0 {
			current = len(topics)
			topics = append(topics, restrictedTopic{name: name, admits: restriction(name)})
		}
		topics[current].alerts++
	}
	v.restricted = slices.DeleteFunc(topics, func(t restrictedTopic) bool { return t.admits == nil })
	return v
}

// turnTo makes a filter the current one, and returns how many of the batch's alerts it may see.
func (v *visibility) turnTo(f *Filter) int {
	v.hidden = v.hidden[:0]
	visible := len(v.alerts)
	for _, topic := range v.restricted {
		if !topic.admits(f) {
			v.hidden = append(v.hidden, topic.name)
			visible -= topic.alerts
		}
	}
	return visible
}

// keep returns those of some alerts, given by their indexes, that the current filter may see. It leaves its argument unchanged.
func (v *visibility) keep(alerts []int) []int {
	if len(v.hidden) == 0 {
		return alerts
	}
	return slices.DeleteFunc(slices.Clone(alerts), v.hides)
}

// hides reports whether the current filter may not see an alert.
func (v *visibility) hides(alert int) bool {
	return slices.Contains(v.hidden, v.alerts[alert].Origin.Topic)
}
