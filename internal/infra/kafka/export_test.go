package kafka

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
)

// In this package's tests, a buffer is overwritten as soon as it is free, so that a record which still uses it shows.
func init() {
	onRecycle = func(buffer []byte) {
		for i := range buffer {
			buffer[i] = Poison
		}
	}
}

// Poison is what a free buffer is filled with.
const Poison = '#'

// IsOutOfDate reports whether the watcher would have the consumer refresh its metadata.
func (c *Consumer) IsOutOfDate(ctx context.Context, t *testing.T) bool {
	topics, err := listAllTopics(ctx, c.client)
	require.NoError(t, err)
	return isOutOfDate(c.client, topicsReadBy(c.client), topics)
}
