package config_test

import (
	"os"
	"reflect"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/config"
)

func TestAWrongSettingIsNamed(t *testing.T) {
	for variable, wrong := range map[string]string{
		"SKYSIEVE_KAFKA_BROKERS": "a:9092,b", "SKYSIEVE_NATS_URL": "http://user:hunter2@a", "SKYSIEVE_URL": "localhost:8080",
		"SKYSIEVE_DELIVERY": "twice", "SKYSIEVE_ZTF_TOPICS": "(", "SKYSIEVE_BATCH_SIZE": "many", "SKYSIEVE_BATCH_BYTES": "0",
		"SKYSIEVE_QUERY_TIMEOUT": "2", "SKYSIEVE_LISTEN": ":99999", "SKYSIEVE_TOKEN": "hunter2\n", "SKYSIEVE_NATS_SECRET": "hunter2",
	} {
		t.Run(variable, func(t *testing.T) {
			t.Setenv(variable, wrong)
			_, err := config.Load()
			require.ErrorContains(t, err, variable+": ")
			require.NotContains(t, err.Error(), "hunter2")
		})
	}
}

func TestEverySettingIsDocumented(t *testing.T) {
	manual, err := os.ReadFile("../docs/settings.md")
	require.NoError(t, err)
	for field := range reflect.TypeFor[config.Config]().Fields() {
		row := "| `" + field.Tag.Get("envconfig") + "` | "
		if initial := field.Tag.Get("default"); initial != "" {
			row += "`" + initial + "`"
		}
		require.Contains(t, string(manual), row)
	}
}
