package replay

import (
	"bytes"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	samples "github.com/skysieve/skysieve/internal/sample"
)

func TestEachPacketDecodesWithItsOwnID(t *testing.T) {
	for name, c := range map[string]struct {
		open    func(shared string) (*Stream, error)
		stream  string
		samples int
	}{
		"ztf":       {ZTF, "ztf", 373},
		"recurring": {RecurringZTF, "ztf", 38},
	} {
		t.Run(name, func(t *testing.T) {
			s, err := c.open(samples.Path(t))
			require.NoError(t, err)
			require.Equal(t, c.samples, s.Samples())
			decoder, seen := newDecoder(c.stream), map[int64]bool{}
			for n := range 2 * s.Samples() {
				packet := s.Packet(n)
				id, err := alertID(decoder, packet)
				require.NoError(t, err)
				require.Equal(t, s.AlertID(n), strconv.FormatInt(id, 10))
				require.GreaterOrEqual(t, bytes.Count(packet, s.encode(id)), 2, "the id is at the top level too")
				require.False(t, seen[id])
				seen[id] = true
			}
		})
	}
}
