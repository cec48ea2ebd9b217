package batcher_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/batcher"
	"github.com/skysieve/skysieve/internal/astro/survey"
	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
)

func surveyBatcher(name string, columns ...string) *batcher.Batcher {
	stream, needs := survey.Stream(name), catalog.Needs{}
	needs.AddNamed(stream, columns...)
	return batcher.New(stream, needs, nil, batch.Limits{Alerts: math.MaxInt, Bytes: math.MaxInt})
}

func TestLightCurveIsInStableOrderOfTime(t *testing.T) {
	type source struct {
		ID   int64    `json:"diaSourceId"`
		Time *float64 `json:"midpointMjdTai"`
		Band string   `json:"band"`
	}
	byTime := func(a, b source) int { return cmp.Compare(*cmp.Or(a.Time, new(0.0)), *cmp.Or(b.Time, new(0.0))) }
	random := rand.New(rand.NewPCG(5, 6))
	b := surveyBatcher("lsst", "detections.diaSourceId", "detections.band")
	for alert := range 100 {
		sources := make([]source, 1+random.IntN(80))
		for i := range sources {
			sources[i] = source{ID: int64(i + 1), Band: string("ugrizy"[random.IntN(6)])}
			if i == 0 || random.IntN(20) > 0 {
				sources[i].Time = new(61000 + float64(random.IntN(20)))
			}
		}
		if alert%4 > 0 {
			slices.SortStableFunc(sources[1:], byTime)
		}
		message, err := json.Marshal(map[string]any{"diaSource": sources[0], "prvDiaSources": sources[1:]})
		require.NoError(t, err)
		require.NoError(t, errors.Join(b.Add(t.Context(), batch.Message{Value: message}, nil)))

		slices.SortStableFunc(sources, byTime)
		ids, bands := b.Batch().Carried(alert, "detections.diaSourceId"), b.Batch().Carried(alert, "detections.band")
		require.Equal(t, len(sources), ids.Len())
		for i, s := range sources {
			require.Equal(t, value.Int(s.ID), ids.At(i))
			require.Equal(t, value.String(s.Band), bands.At(i))
		}
	}
}

// A worker reuses the memory of the messages that it has read.
func TestBatchKeepsNoBytesOfAMessage(t *testing.T) {
	b := surveyBatcher("ztf", "alerts.objectId")
	packet := ztfPackets(t)[0]
	for range 2 {
		message := slices.Clone(packet)
		require.NoError(t, errors.Join(b.Add(t.Context(), batch.Message{Value: message}, nil)))
		clear(message)
	}
	for i, alert := range b.Batch().Alerts {
		require.Regexp(t, `^ZTF\d\d[a-z]{7}$`, alert.Key)
		require.Equal(t, alert.Key, b.Batch().Carried(i, "alerts.objectId").First().Text())
	}
}
