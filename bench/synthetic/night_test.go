package synthetic

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/avro"
)

func TestANightHasTheObjectsAndPointsThatItCounts(t *testing.T) {
	night, err := NewNight(shared(t), Sky{VisitAlerts: 10})
	require.NoError(t, err)
	var types avro.SchemaCache
	var schema *avro.Schema
	for _, name := range []string{"diaSource", "diaForcedSource", "diaObject", "ssSource", "mpc_orbits", "alert"} {
		text, err := os.ReadFile(filepath.Join(night.Schemas, "lsst.v10_0."+name+".avsc"))
		require.NoError(t, err)
		schema, err = types.Parse(string(text))
		require.NoError(t, err)
	}

	const alerts = 10*Fields + 20 // two fields are visited again
	objects, sources, forced := map[any]bool{}, map[any]bool{}, map[any]bool{}
	for n := range alerts {
		var alert record
		rest, err := schema.Decode(night.AppendPacket(nil, n)[5:], &alert)
		require.NoError(t, err)
		require.Empty(t, rest)
		require.Equal(t, n, AlertNumber(alert["diaSourceId"].(int64)))
		objects[alert["diaObject"].(record)["diaObjectId"]] = true
		for _, source := range append(records(alert["prvDiaSources"]), alert["diaSource"].(record)) {
			sources[source["diaSourceId"]] = true
		}
		for _, point := range records(alert["prvDiaForcedSources"]) {
			forced[point["diaForcedSourceId"]] = true
		}
	}
	wantObjects, wantPoints := night.Contents(alerts)
	assert.Equal(t, alerts-14, wantObjects)
	assert.Len(t, objects, wantObjects)
	assert.Equal(t, wantPoints, len(sources)+len(forced))
}
