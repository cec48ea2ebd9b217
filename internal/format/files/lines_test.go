package files

import (
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/format/decode"
)

// allLines keeps every line until the end, so it would show a block that is written twice. A line that is too long is "!".
func allLines(in io.Reader) ([]string, error) {
	reader := lineReader{in: in}
	var kept [][]byte
	for line, tooLong, ok := reader.next(); ok; line, tooLong, ok = reader.next() {
		if tooLong {
			line = []byte("!")
		}
		kept = append(kept, line)
	}
	var lines []string
	for _, line := range kept {
		lines = append(lines, string(line))
	}
	return lines, reader.err
}

func TestLinesAreWholeWhereverABlockEnds(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, wrap := range []func(io.Reader) io.Reader{iotest.HalfReader, iotest.DataErrReader} {
		var want []string
		var text strings.Builder
		for i := range 200 {
			size := random.IntN([]int{2, 300, 300, blockBytes / 4}[i%4])
			if i%100 == 0 {
				size = 3 * blockBytes
			}
			want = append(want, strings.Repeat(string(rune('a'+i%26)), size))
			text.WriteString(want[i] + []string{"\n", "\r\n"}[random.IntN(2)])
		}
		got, err := allLines(wrap(strings.NewReader(text.String() + "last")))
		require.ErrorIs(t, err, io.EOF)
		require.Equal(t, append(want, "last"), got)
	}
}

func TestALineThatIsTooLongSpoilsNoOther(t *testing.T) {
	long := strings.Repeat("x", decode.MaxBytes+2*blockBytes)
	broken := errors.New("broken")
	got, err := allLines(io.MultiReader(strings.NewReader("a\n"), strings.NewReader(long), strings.NewReader("\nb\nc"), iotest.ErrReader(broken)))
	require.Equal(t, []string{"a", "!", "b", "c"}, got)
	require.ErrorIs(t, err, broken)
}
