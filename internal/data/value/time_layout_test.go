package value

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestLayoutAgreesWithPackageTime(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	layouts := []string{TimeLayout, TimeLayout, time.DateTime, time.RFC3339, time.RFC3339Nano, "2006-01-02 15:04:05.99", "2006-01-02T15:04:05.000000"}
	const slips = "0123456789012399 -:.,TZ+/x"
	for range 20_000 {
		when := time.Date(random.IntN(10_200)-100, 1, 1+random.IntN(366), 0, 0, random.IntN(86_400), random.IntN(1e9), time.UTC)
		require.Equal(t, when.Format(TimeLayout), Time(when).Text())

		spelt := []byte(when.Format(layouts[random.IntN(len(layouts))]))
		isIntact := random.IntN(2) == 0
		if !isIntact {
			spelt[random.IntN(len(spelt))] = slips[random.IntN(len(slips))]
			spelt = spelt[:len(spelt)-random.IntN(8)/5]
		}
		text := string(spelt)

		parsed, err := time.Parse(TimeLayout, text)
		millis, ok := LayoutMillis(text)
		require.Equal(t, err == nil && parsed.Format(TimeLayout) == text, ok, text)
		if ok {
			require.Equal(t, parsed.UnixMilli(), millis, text)
		}

		respelt, ok := inLayout(text)
		parsed, isTime := ParseTime(text)
		if ok || isIntact && isTime {
			require.True(t, isTime && ok, text)
			require.Equal(t, parsed.UTC().Format(TimeLayout), respelt, text)
		}
	}
}
