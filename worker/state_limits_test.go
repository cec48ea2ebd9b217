package worker

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/skysieve/skysieve/config"
	"github.com/skysieve/skysieve/internal/exec/stateful"
)

func TestAUsersShardsShareThatUsersLimit(t *testing.T) {
	limit := newDiskLimit(&config.Config{WorkerStateDiskBytes: 200})
	newRuntime := func(user string) (*ownerTask, stateful.Budget) {
		o := &ownerTask{statePartition: &statePartition{ctx: t.Context()}, user: user}
		return o, limit.budget(o)
	}
	excess := func(budget stateful.Budget, bytes int) int {
		over, _ := budget(bytes)
		return over
	}
	annsLarger, larger := newRuntime("ann")
	_, smaller := newRuntime("ann")
	_, bobs := newRuntime("bob")
	_, cats := newRuntime("cat")

	assert.Zero(t, excess(larger, 60))
	assert.Zero(t, excess(smaller, 50))
	assert.Same(t, annsLarger, limit.overLimit())
	assert.Equal(t, 10, excess(larger, 60))

	// Bob has the largest runtime, but Ann has the most.
	assert.Zero(t, excess(smaller, 30))
	assert.Zero(t, excess(bobs, 80))
	assert.Nil(t, limit.overLimit())
	assert.Zero(t, excess(cats, 35))
	assert.Zero(t, excess(bobs, 80))
	assert.Equal(t, 5, excess(larger, 60))
}
