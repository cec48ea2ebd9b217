package spillfile

import "golang.org/x/sys/unix"

// releasePages takes the pages of a read-only file mapping out of the process's resident memory. They can still be read.
func releasePages(address uintptr, length int64) {
	_, _, _ = unix.Syscall(unix.SYS_MADVISE, address, uintptr(length), unix.MADV_DONTNEED) // it is only advice
}
