package sqlrunner

import "strings"

// Rows and arguments are small and many, so they are copied into blocks that they share. A block is never written twice,
// so a copy may be kept for any time. It keeps its whole block in memory, and that is why blocks are small.
const (
	blockBytes = 4 << 10
	// maxSharedBytes is the size of the largest copy that shares a block.
	maxSharedBytes = blockBytes / 4
)

// byteBlock copies slices of bytes. The zero value is ready to use.
type byteBlock struct{ free []byte }

func (b *byteBlock) clone(data []byte) []byte {
	if len(data) > maxSharedBytes {
		return append([]byte(nil), data...)
	}
	if len(data) > len(b.free) {
		b.free = make([]byte, blockBytes)
	}
	n := copy(b.free, data)
	copied := b.free[:n:n]
	b.free = b.free[n:]
	return copied
}

// textBlock copies strings. The zero value is ready to use.
type textBlock struct{ used strings.Builder }

func (b *textBlock) clone(text string) string {
	if len(text) > maxSharedBytes {
		return strings.Clone(text)
	}
	if len(text) > b.used.Cap()-b.used.Len() {
		b.used.Reset()
		b.used.Grow(blockBytes)
	}
	start := b.used.Len()
	b.used.WriteString(text)
	return b.used.String()[start:]
}
