package timetext_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/data/timetext"
)

func TestFormatPadsAsFmtDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pattern := must(timetext.Compile("u uu uuuu uuuuuu M MM d dd D DDD H HH[:mm[:ss]][] S SSS SSSSSSSSS n nnnnnnnnnnnn 'é' MMM"))
	for range 3000 {
		year := random.IntN(24_000)>>random.IntN(14) - 20
		at := time.Date(year, 1, 1+random.IntN(365), 0, 0, random.IntN(86_400), random.IntN(1e9)>>random.IntN(31), time.UTC)
		nanos := at.Nanosecond()
		want := fmt.Sprintf("%d %02d %04[1]d %06[1]d ", year, year%100) + at.Format("1 01 2 02 ") +
			fmt.Sprintf("%d %03[1]d %d ", at.YearDay(), at.Hour()) + at.Format("15:04:05 ") +
			fmt.Sprintf("%d %03d %09d %[3]d %012[3]d é ", nanos/1e8, nanos/1e6, nanos) + at.Format("Jan")
		require.Equal(t, want, pattern.Format(at))
	}
}
