package registry

import (
	"testing"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPartsLastAsLongAsTheirCheckpoint(t *testing.T) {
	r, ctx := openInProcess(t), t.Context()
	checkpoints, err := r.Checkpoints(ctx, "log.1")
	require.NoError(t, err)
	other, err := r.Checkpoints(ctx, "log.10")
	require.NoError(t, err)
	require.NoError(t, other.PutPart(ctx, 10, "a", []byte("of another log")))
	for _, offset := range []int64{10, 20, 30} {
		require.NoError(t, checkpoints.PutPart(ctx, offset, "a", []byte("a part")))
	}
	require.NoError(t, checkpoints.Put(ctx, 20, []byte("state")))
	require.NoError(t, checkpoints.PruneParts(ctx, 20))

	offsets, err := checkpoints.Offsets(ctx)
	require.NoError(t, err)
	assert.Equal(t, []int64{20}, offsets)
	_, err = checkpoints.GetPart(ctx, 10, "a")
	require.ErrorIs(t, err, ErrCheckpointUnreadable)
	data, err := checkpoints.GetPart(ctx, 20, "a")
	require.NoError(t, err)
	assert.Equal(t, "a part", string(data))

	objects, err := checkpoints.store.List(ctx, jetstream.ListObjectsShowDeleted())
	require.NoError(t, err)
	var names []string
	for _, object := range objects {
		names = append(names, object.Name)
	}
	assert.ElementsMatch(t, []string{"log.1@20", "part:log.1@20.a", "part:log.1@30.a", "part:log.10@10.a"}, names)
}
