//go:build !linux

package spillfile

// releasePages leaves it to this operating system to take back the pages of a file mapping.
func releasePages(uintptr, int64) {}
