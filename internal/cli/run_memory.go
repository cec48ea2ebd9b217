package cli

import (
	"io/fs"
	"os"
	"path"
	"runtime/debug"
	"strconv"
	"strings"

	"github.com/skysieve/skysieve/config"
)

// stateShare is the part of the memory that a run's state may take: one in so many bytes. The heap may be twice the state.
const stateShare = 8

// spareStateBytes returns how much state all the queries of a run may keep in memory. A worker's default suits a process that
// has many users, and would make a run spill long before it must. It returns zero if the user has chosen a limit.
func spareStateBytes(cfg *config.Config) int {
	if os.Getenv("SKYSIEVE_STATE_BYTES") != "" || cfg.StateDiskBytes == 0 {
		return 0
	}
	return int(min(availableMemory(os.DirFS("/")), debug.SetMemoryLimit(-1)) / stateShare)
}

// availableMemory returns the bytes that Linux has available, or the least limit of this process's control groups if that is less.
// It returns zero on other systems.
func availableMemory(root fs.FS) int64 {
	info, _ := fs.ReadFile(root, "proc/meminfo")
	_, line, _ := strings.Cut(string(info), "MemAvailable:")
	kilobytes, _, _ := strings.Cut(line, "kB")
	available, _ := strconv.ParseInt(strings.TrimSpace(kilobytes), 10, 64)
	available <<= 10

	for _, file := range memoryLimitFiles(root) {
		text, _ := fs.ReadFile(root, file)
		if limit, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64); err == nil {
			available = min(available, limit)
		}
	}
	return available
}

// memoryLimitFiles names the files that may hold a limit: those of this process's control group and of the groups above it,
// in either version of the interface.
func memoryLimitFiles(root fs.FS) (files []string) {
	groups, _ := fs.ReadFile(root, "proc/self/cgroup")
	for line := range strings.Lines(string(groups)) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		controller, group, _ := strings.Cut(rest, ":")
		name, hasLimit := map[string]string{"": "memory.max", "memory": "memory.limit_in_bytes"}[controller]
		for group = path.Join("/", group); hasLimit; group = path.Dir(group) {
			files = append(files, path.Join("sys/fs/cgroup", controller, group, name))
			hasLimit = group != "/"
		}
	}
	return files
}
