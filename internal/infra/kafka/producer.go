package kafka

import (
	"bytes"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// linger is how long a record waits for others to share its request. ProduceSync ends the wait for its record's broker.
	linger = 2 * time.Millisecond
	// minCompressedBytes is the size of the smallest batch that is compressed. A broker must decompress each batch to check it,
	// and for a few records that costs it more than to store them.
	minCompressedBytes = 16 << 10
)

// IsSmall reports whether a topic's records fit Kafka's default size limit. Other topics may carry a whole alert,
// as a dead letter or as a result's payload.
func IsSmall(topic string) bool {
	return topic == NoticesTopic || topic == FailuresTopic || topic == UsageTopic || topic == LateTopic || topic == CatchUpTopic
}

// ProducerOptions returns the options of a client that publishes results.
func ProducerOptions() []kgo.Opt {
	snappy, _ := kgo.DefaultCompressor(kgo.SnappyCompression()) // it fails only for an unknown codec
	return []kgo.Opt{
		kgo.MaxBufferedBytes(2 * MaxMessageBytes),
		kgo.ProducerLinger(linger),
		kgo.WithCompressor(largeBatchCompressor{snappy}),
		// Retries are bounded so that the caller learns of a topic that refuses everything. The caller then retries by itself.
		kgo.RecordRetries(6),
		kgo.ProducerBatchMaxBytesFn(func(topic string) int32 {
			if IsSmall(topic) {
				return 1_000_000 // just under a topic's default limit
			}
			return MaxMessageBytes
		}),
	}
}

// largeBatchCompressor leaves small batches as they are.
type largeBatchCompressor struct{ kgo.Compressor }

func (c largeBatchCompressor) Compress(dst *bytes.Buffer, src []byte, flags ...kgo.CompressFlag) ([]byte, kgo.CompressionCodecType) {
	if len(src) < minCompressedBytes {
		return src, kgo.CodecNone
	}
	return c.Compressor.Compress(dst, src, flags...)
}
