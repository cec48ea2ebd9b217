package config

import "os"

// The defaults of the limits on state. The first is also in the tag of Config.StateBytes.
const (
	defaultStateBytes       = 256 << 20
	defaultUserStateBytes   = 320 << 20
	defaultWorkerStateBytes = 640 << 20
	defaultStateDiskBytes   = 4 << 30
)

// setStateDiskBytes gives StateDiskBytes its default. Whoever has lowered a limit on state wants queries to stop there,
// so state then spills only if they ask for that too.
func (c *Config) setStateDiskBytes() {
	_, isSet := os.LookupEnv("SKYSIEVE_STATE_DISK_BYTES")
	isBelow := func(limit, usual int) bool { return limit > 0 && limit < usual }
	isLowered := isBelow(c.StateBytes, defaultStateBytes) ||
		isBelow(c.UserStateBytes, defaultUserStateBytes) ||
		isBelow(c.WorkerStateBytes, defaultWorkerStateBytes)
	if !isSet && !isLowered {
		c.StateDiskBytes = defaultStateDiskBytes
	}
}
