package pipeline_test

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"os"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/exec/engine"
	"github.com/skysieve/skysieve/internal/exec/pipeline"
)

func TestOutcomesDoNotChangeWhenReleasedMessagesAreOverwritten(t *testing.T) {
	container, err := os.ReadFile("../../astro/watchmap/testdata/alert.avro")
	require.NoError(t, err)
	values := [][]byte{container, alert(1).Value, []byte(`{"objectId":"ZTF2","candidate":{"jd":"soon"}}`), container[:len(container)-20], []byte("?")}
	filters := []*engine.Filter{filter(t, "all", "SELECT objectId, candid FROM alerts")}
	const batches = 4

	var released atomic.Int32
	run := func(cores int, overwrite bool) (got []string) {
		source := func(context.Context) iter.Seq[*pipeline.Input] {
			return func(yield func(*pipeline.Input) bool) {
				for range batches {
					input := &pipeline.Input{Filters: filters}
					var buffers [][]byte
					for i, value := range values {
						m := batch.Message{Origin: batch.Origin{Offset: int64(i)}, Key: []byte("key"), Value: bytes.Clone(value), Heading: []byte("a,b")}
						buffers = append(buffers, m.Key, m.Value, m.Heading)
						input.Add(m, nil)
					}
					if overwrite {
						input.Release = func() {
							for _, buffer := range buffers {
								copy(buffer, bytes.Repeat([]byte("#"), len(buffer)))
							}
							released.Add(1)
						}
					}
					if !yield(input) {
						return
					}
				}
			}
		}
		var outcomes []*engine.Outcome
		hold := func(o *engine.Outcome) error {
			outcomes = append(outcomes, o)
			return nil
		}
		require.NoError(t, newPipeline(t, cores).Run(t.Context(), source, pipeline.Sink{Results: hold}))
		for _, o := range outcomes {
			require.NotEmpty(t, o.Results)
			require.NotEmpty(t, o.Unreadable)
			for _, r := range o.Results {
				got = append(got, fmt.Sprint(r.ID, r.Alert.ID, r.Alert.Key, string(r.Row)))
			}
			for _, u := range o.Unreadable {
				got = append(got, fmt.Sprintf("%s %x %s %v", u.Message.Key, u.Message.Value, u.Message.Heading, u.Err))
			}
		}
		return got
	}

	want := run(pipeline.Inline, false)
	require.Equal(t, want, run(pipeline.Inline, true))
	require.Equal(t, want, run(2, true))
	require.EqualValues(t, 2*batches, released.Load())
}
