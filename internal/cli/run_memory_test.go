package cli

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"

	"github.com/skysieve/skysieve/config"
)

func TestAvailableMemoryIsTheLeastOfTheLimits(t *testing.T) {
	const meminfo = "MemTotal:       16000 kB\nMemAvailable:    8000 kB\nBuffers:  5 kB\n"
	for expected, files := range map[int64]map[string]string{
		0:         {},
		8_192_000: {"proc/meminfo": meminfo, "proc/self/cgroup": "0::/\n", "sys/fs/cgroup/memory.max": "max\n"},
		3000: {
			"proc/meminfo": meminfo, "proc/self/cgroup": "0::/job/step\n",
			"sys/fs/cgroup/job/memory.max": "3000\n", "sys/fs/cgroup/job/step/memory.max": "max\n",
		},
		5000: {
			"proc/meminfo": meminfo, "proc/self/cgroup": "5:cpu:/other\n4:memory:/docker/1\n",
			"sys/fs/cgroup/memory/memory.limit_in_bytes": "5000\n",
		},
	} {
		root := fstest.MapFS{}
		for name, text := range files {
			root[name] = &fstest.MapFile{Data: []byte(text)}
		}
		assert.Equal(t, expected, availableMemory(root))
	}
}

func TestARunKeepsToALimitThatWasChosen(t *testing.T) {
	t.Setenv("SKYSIEVE_STATE_BYTES", "")
	assert.Zero(t, spareStateBytes(&config.Config{}), "a query that may not spill stops at the usual limit")
	t.Setenv("SKYSIEVE_STATE_BYTES", "1000")
	assert.Zero(t, spareStateBytes(&config.Config{StateDiskBytes: 1}))
}
