package kafka

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestATopicThatIsCreatedAgainIsNewForAFewListings(t *testing.T) {
	var seen sightings
	var got []bool
	for i, id := range []byte{1, 1, 1, 1, 2, 2, 2, 2} {
		listed := []kmsg.MetadataResponseTopic{
			{Topic: new("in"), TopicID: [16]byte{id}},
			{Topic: new("other"), TopicID: [16]byte{0, byte(i)}},
		}
		seen = seen.next(listed)
		got = append(got, seen.anyIsNew(func(topic string) bool { return topic == "in" }, listed))
	}
	assert.Equal(t, []bool{true, true, true, false, true, true, true, false}, got)
}
