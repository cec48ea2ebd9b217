package config_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/config"
)

func TestALoweredLimitOnStateTurnsSpillingOff(t *testing.T) {
	for name, c := range map[string]struct {
		settings  map[string]string
		diskBytes int
	}{
		"the defaults":            {nil, 4 << 30},
		"a raised limit":          {map[string]string{"STATE_BYTES": "1000000000"}, 4 << 30},
		"a lowered limit":         {map[string]string{"STATE_BYTES": "100000"}, 0},
		"a lowered user's limit":  {map[string]string{"USER_STATE_BYTES": "100000"}, 0},
		"a lowered total":         {map[string]string{"WORKER_STATE_BYTES": "100000"}, 0},
		"unless it is asked for":  {map[string]string{"STATE_BYTES": "100000", "STATE_DISK_BYTES": "5000000"}, 5_000_000},
		"or it is turned off too": {map[string]string{"STATE_DISK_BYTES": "0"}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			for variable, setting := range c.settings {
				t.Setenv("SKYSIEVE_"+variable, setting)
			}
			cfg, err := config.Load()
			require.NoError(t, err)
			require.Equal(t, c.diskBytes, cfg.StateDiskBytes)
		})
	}
}
