package kafka

import (
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/klauspost/compress/s2"
	"github.com/twmb/franz-go/pkg/kgo"
)

// A stream of alerts expands to hundreds of megabytes a second, each of which is read once. New memory for all of that would have
// to be mapped, cleared and collected, which costs more than the filters do. So batches are expanded into buffers that are used again.

const (
	// Smaller buffers are not worth keeping, and larger ones are too rare.
	minBufferBytes = 4 << 10
	maxBufferBytes = 16 << 20
	// Buffers come in 2^stepBits sizes for each power of two.
	stepBits = 3
	// maxGuessedRatio keeps one batch that expands very far from inflating the buffer of the next.
	maxGuessedRatio = 16
)

// freeBuffers has the buffers of each size class, as *[]byte. The garbage collector takes those that stay unused.
var freeBuffers [(24+1)<<stepBits + 1]sync.Pool

// sizeClass returns the largest class whose buffers have at most so many bytes.
func sizeClass(bytes int) int {
	power := bits.Len(uint(bytes)) - 1
	step := bytes>>(power-stepBits) - 1<<stepBits
	return power<<stepBits + step
}

func classBytes(class int) int {
	power, step := class>>stepBits, class%(1<<stepBits)
	return (1<<stepBits + step) << (power - stepBits)
}

// bufferPool implements kgo.PoolDecompressBytes for one client.
type bufferPool struct {
	// percent is how far the client's latest batch expanded. Only plain snappy says beforehand how far it will.
	percent atomic.Int64
}

// noteExpansion takes note of the sizes of a batch that has been expanded.
func (p *bufferPool) noteExpansion(compressed, expanded int) {
	p.percent.Store(min(100*int64(expanded)/int64(max(compressed, 1)), 100*maxGuessedRatio))
}

// GetDecompressBytes returns a buffer that is likely to hold a batch. If it does not, the client allocates another.
func (p *bufferPool) GetDecompressBytes(compressed []byte, codec kgo.CompressionCodecType) []byte {
	size := p.expectedBytes(compressed, codec)
	if size < minBufferBytes || size > maxBufferBytes {
		return nil
	}
	class := sizeClass(int(size)-1) + 1
	if free, ok := freeBuffers[class].Get().(*[]byte); ok {
		return *free
	}
	return make([]byte, classBytes(class))
}

func (p *bufferPool) expectedBytes(compressed []byte, codec kgo.CompressionCodecType) int64 {
	const javaFraming = "\x82SNAPPY\x00"
	isFramed := len(compressed) >= len(javaFraming) && string(compressed[:len(javaFraming)]) == javaFraming
	if codec == kgo.CodecSnappy && !isFramed {
		size, _ := s2.DecodedLen(compressed) // the client reports a batch that is corrupt
		return int64(size)
	}
	const margin = 10 // percent
	return int64(len(compressed)) * (p.percent.Load() + margin) / 100
}

// PutDecompressBytes takes a buffer back, once all of its records have been released. The client has cleared it.
func (*bufferPool) PutDecompressBytes(buffer []byte) {
	if cap(buffer) >= minBufferBytes && cap(buffer) <= maxBufferBytes {
		freeBuffers[sizeClass(cap(buffer))].Put(&buffer)
	}
}

// Release lets the memory of some polled records be used again. Nothing may read them afterwards, nor any [Message] that was
// made of them: their bytes are cleared, and then overwritten by other records. A record that is never released is ordinary garbage.
func Release(records []*kgo.Record) {
	for _, r := range records {
		r.Recycle()
	}
}
