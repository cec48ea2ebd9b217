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

// bufferPool gives one consumer's decompressor its buffers. It implements kgo.PoolDecompressBytes.
type bufferPool struct {
	// percent is how far the client's latest batch expanded. Only plain snappy says beforehand how far it will.
	percent atomic.Int64
	fetched fetchedBuffers
}

// noteExpanded takes note of a batch that has been expanded, whether or not that was into the buffer that it was given.
func (p *bufferPool) noteExpanded(compressed, expanded []byte) {
	p.percent.Store(min(100*int64(len(expanded))/int64(max(len(compressed), 1)), 100*maxGuessedRatio))
	if len(expanded) > 0 && isWorthKeeping(cap(expanded)) {
		p.fetched.add(expanded)
	}
}

// GetDecompressBytes returns a buffer that is likely to hold a batch. If it does not, the client allocates another.
func (p *bufferPool) GetDecompressBytes(compressed []byte, codec kgo.CompressionCodecType) []byte {
	size := p.expectedBytes(compressed, codec)
	if !isWorthKeeping(size) {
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

// PutDecompressBytes takes back the buffer of a batch that could not be expanded.
func (*bufferPool) PutDecompressBytes(buffer []byte) { recycle(buffer) }

// onRecycle is set by tests.
var onRecycle func(buffer []byte)

// recycle puts a buffer in the pool. Nothing may refer to it any more.
func recycle(buffer []byte) {
	if !isWorthKeeping(cap(buffer)) {
		return
	}
	if onRecycle != nil {
		onRecycle(buffer)
	}
	freeBuffers[sizeClass(cap(buffer))].Put(&buffer)
}

func isWorthKeeping[Int int | int64](bytes Int) bool {
	return minBufferBytes <= bytes && bytes <= maxBufferBytes
}
