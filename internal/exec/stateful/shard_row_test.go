package stateful

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/data/batch"
)

func TestEveryFieldOfARowReachesAShard(t *testing.T) {
	full := row{
		data: "data", key: "key", id: "id", time: 5, clock: maxTime, watermark: minTime, partitionTime: 7, unconfirmed: 2,
		deleted: true, partial: true, ordinal: 3, origin: batch.Origin{Topic: "s", Partition: 4, Offset: 6},
	}
	for field, v := range reflect.ValueOf(full).Fields() {
		require.False(t, v.IsZero(), "set %s here, and add it to the encoding", field.Name)
	}
	encoded := appendRow(appendRow(nil, &full), &row{})
	assert.Equal(t, []row{full, {}}, decodeRows(encoded, 2))
	assert.Equal(t, []row{{}}, decodeRows(skipRows(encoded, 1), 1))
}

// Stored state is in the shard that this function chose when the state was made. The values are from Python's zlib.crc32.
func TestKeysStayInTheirShards(t *testing.T) {
	assert.Equal(t, 1+0xcbf43926%16, shardOf([]byte("123456789"), 16))
	assert.Equal(t, 1+0x352441c2%7, shardOf([]byte("abc"), 7))
}
