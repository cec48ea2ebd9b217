package sqlrunner

import (
	"unsafe"

	"modernc.org/libc"
)

// The translated C code has a heap of its own, which Go's garbage collector does not see. Its pointers are uintptr values.

// at returns a Go pointer to the T that is at an address in C memory.
func at[T any](address uintptr) *T { return *(**T)(unsafe.Pointer(&address)) }

// bytesAt returns a slice of n bytes of C memory, without copying them.
func bytesAt(address uintptr, n int32) []byte {
	if n == 0 {
		return nil
	}
	return unsafe.Slice(at[byte](address), n)
}

// stringAt is like bytesAt, for a string. It must not be used once that memory has changed.
func stringAt(address uintptr, n int32) string {
	if n == 0 {
		return ""
	}
	return unsafe.String(at[byte](address), n)
}

// sliceAt returns an array of n items in C memory, without copying them.
func sliceAt[T any](address uintptr, n int32) []T { return unsafe.Slice(at[T](address), n) }

// addressOf is the inverse of bytesAt.
func addressOf(text []byte) uintptr { return uintptr(unsafe.Pointer(unsafe.SliceData(text))) }

// callback returns f as a function pointer for the translated C code.
// f must be a declared function. A closure would be freed, because the garbage collector cannot see this pointer to it.
func callback[F any](f F) uintptr { return *(*uintptr)(unsafe.Pointer(&f)) }

// setFunc is the inverse of callback.
func setFunc[F any](f *F, pointer uintptr) { *f = *(*F)(unsafe.Pointer(&pointer)) }

// alloc returns a zeroed T in C memory, as an address and as a Go pointer. It lasts until the runner is closed.
func alloc[T any](r *Runner) (uintptr, *T) {
	var zero T
	address := libc.Xcalloc(r.tls, 1, libc.Tsize_t(unsafe.Sizeof(zero)))
	if address == 0 {
		panic("out of memory")
	}
	r.allocated = append(r.allocated, address)
	return address, at[T](address)
}

// cName copies a name to a C string that lasts until the runner is closed. It keeps at most 127 bytes.
func (r *Runner) cName(name string) uintptr {
	address, buffer := alloc[[128]byte](r)
	copy(buffer[:len(buffer)-1], name)
	return address
}

// cString copies s to a C string that is valid until the next call of cString.
func (r *Runner) cString(s string) uintptr {
	if len(s) >= r.scratchSize {
		libc.Xfree(r.tls, r.scratch)
		r.scratchSize = 2*len(s) + 1
		r.scratch = libc.Xmalloc(r.tls, libc.Tsize_t(r.scratchSize))
		if r.scratch == 0 {
			panic("out of memory")
		}
	}
	buffer := unsafe.Slice(at[byte](r.scratch), len(s)+1)
	n := copy(buffer, s)
	buffer[n] = 0
	return r.scratch
}
