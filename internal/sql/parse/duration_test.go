package parse

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/sql/diag"
)

func TestIntervals(t *testing.T) {
	for text, want := range map[string]string{
		"INTERVAL '2' SECOND": "2s", "interval '1.001' seconds": "1.001s", "INTERVAL 5 MINUTE": "5m0s", "INTERVAL '10' DAY(3)": "240h0m0s",
		"INTERVAL '1:30' MINUTE TO SECOND": "1m30s", "INTERVAL '1 2:03:04.5' DAY(2) TO SECOND(3)": "26h3m4.5s",
		"INTERVAL '2 hours'": "2h0m0s", "10 SECONDS": "10s", "1 week": "168h0m0s", "5 MILLISECONDS": "5ms", "INTERVAL '0' SECOND": "0s",
		"INTERVAL '1' MONTH": "vary in length", "10001 DAYS": "at most 10000 days", "INTERVAL '0.0001' SECOND": "whole number",
		"INTERVAL '-1' DAY": "no sign", "INTERVAL '1' MINUTE TO SECOND": "not an interval", "INTERVAL '1'": "found nothing", "ts": "expected a length",
	} {
		if got, err := parseAll(diag.Whole("", text), native, (*parser).duration); err != nil {
			require.ErrorContains(t, err, want)
		} else {
			require.Equal(t, want, got.String(), text)
		}
	}
}

func TestDuration(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"5 minutes": 5 * time.Minute, "90s": 90 * time.Second, "1 h": time.Hour, "2d": 48 * time.Hour, "0": 0, "1h30m": 90 * time.Minute, "20ms": 20 * time.Millisecond,
	} {
		got, err := Duration(text)
		require.NoError(t, err)
		require.Equal(t, want, got, text)
	}
	for _, text := range []string{"", "5", "soon", "1 year", "1e9 s", "99999999999999999999 weeks"} {
		_, err := Duration(text)
		require.Error(t, err, text)
	}
}
