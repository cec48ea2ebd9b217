package kafka

import (
	"encoding/binary"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/skysieve/skysieve/internal/format/decode"
)

// A producer compresses its records in batches, and the client expands all the batches of a fetch before it returns any record.
// The limits on a fetch count compressed bytes, so by themselves they bound neither memory nor work.

const (
	// A batch may expand to freeBatchBytes, and to maxBatchRatio times its size beyond that. Real alerts expand a few times.
	freeBatchBytes = 8 << 20
	maxBatchRatio  = 200
	// maxBatchBytes bounds any batch. It is a little over what skysieve's own producers put in one.
	maxBatchBytes = MaxMessageBytes + 1<<20

	// The compressed Avro containers in a batch count toward its limit, or the two ratios would multiply.
	// Measuring them takes time, so it is spared a batch that expands less than measuredRatio times.
	measuredRatio = 2

	// A fetch is cut short once it has expanded to so many bytes, and the rest is fetched again later.
	workerFetchBytes = 64 << 20
	readerFetchBytes = 8 << 20
	// minFetchBytes is the least that is worth a trip to the broker.
	minFetchBytes = 64 << 10

	// ReaderBytes is about how much memory a [Follower], or a call of [Cluster.Reread], has while it reads.
	ReaderBytes = 12 << 20
)

// errFetchFull stops the client from expanding more of a fetch. It keeps what it has, and goes on from there.
var errFetchFull = errors.New("the fetch has expanded to its limit")

// decompressor expands the batches of one client, within the limits above.
type decompressor struct {
	fetchBytes int64
	// trusted lifts the limit on a batch's ratio.
	trusted bool
	// expanded counts the bytes since the latest fetch arrived.
	expanded atomic.Int64
	standIns standIns
	// codecs does the expanding. buffers is nil unless the client's records can be released.
	codecs  kgo.Decompressor
	buffers *bufferPool
}

// workerOptions returns the options of a client that reads a whole stream, and whose records may be given to [Release].
func workerOptions() []kgo.Opt {
	buffers := &bufferPool{}
	d := &decompressor{fetchBytes: workerFetchBytes, codecs: boundedCodecs(kgo.WithPools(buffers)), buffers: buffers}
	return d.options()
}

func (d *decompressor) options() []kgo.Opt {
	return []kgo.Opt{kgo.WithDecompressor(d), kgo.WithHooks(d)}
}

// readerOptions returns the options of a client that reads for one request. topic is empty if it reads several.
// A fetch expands to about fetchBytes, but always has at least one batch.
func readerOptions(topic string, fetchBytes int) []kgo.Opt {
	d := &decompressor{fetchBytes: int64(fetchBytes), trusted: ownTopics.MatchString(topic), codecs: readerCodecs()}
	compressed := int32(fetchBytes / 2)
	return append(d.options(), kgo.FetchMaxBytes(compressed), kgo.FetchMaxPartitionBytes(compressed))
}

// OnBrokerRead implements kgo.HookBrokerRead.
func (d *decompressor) OnBrokerRead(_ kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, _ error) {
	if key == kmsg.Fetch.Int16() {
		d.expanded.Store(0)
	}
}

// OnFetchBatchRead implements kgo.HookFetchBatchRead.
func (d *decompressor) OnFetchBatchRead(_ kgo.BrokerMetadata, _ string, _ int32, read kgo.FetchBatchMetrics) {
	d.standIns.growIfUsedUp(read)
}

// Decompress implements kgo.Decompressor.
//
// A batch that is refused is replaced by stand-ins for its records, which [Message] marks as unreadable. An error would stop
// the partition, and moving a group's consumer past the batch would move its idea of what has been committed too.
func (d *decompressor) Decompress(batch []byte, codec kgo.CompressionCodecType) ([]byte, error) {
	if d.expanded.Load() >= d.fetchBytes {
		return nil, errFetchFull
	}
	records, err := d.codecs.Decompress(batch, codec)
	if errors.Is(err, kgo.ErrMaxDecompress) {
		d.expanded.Add(maxBatchBytes)
		return d.standIns.get(), nil
	}
	d.expanded.Add(int64(len(records)))
	if d.buffers != nil {
		d.buffers.noteExpanded(batch, records)
	}
	allowed := freeBatchBytes + maxBatchRatio*len(batch)
	switch {
	case err != nil, d.trusted, len(records) < measuredRatio*len(batch):
		return records, err
	case len(records) > allowed:
		return d.standIns.get(), nil
	}
	return limitContainers(records, allowed-len(records)), nil
}

// limitContainers lets the Avro containers among a batch's encoded records expand to so many bytes together.
// It gives each of the others a stand-in for its value.
func limitContainers(records []byte, allowed int) []byte {
	var limited []byte
	done := 0 // limited has replaced records[:done]
	for at := 0; at < len(records); {
		length, n := binary.Varint(records[at:])
		if n <= 0 || length <= 0 || length > int64(len(records)-at-n) {
			break // the client reports what is corrupt, and reads Kafka's older formats
		}
		end := at + n + int(length)
		var record kmsg.Record
		if record.UnsafeReadFrom(records[at:end]) != nil {
			break
		}
		expanded := decode.ExpandedBytes(record.Value, allowed)
		allowed -= expanded
		if expanded > 0 && allowed < 0 {
			record.Value = []byte(standInValue)
			limited = appendRecord(append(limited, records[done:at]...), record)
			done = end
		}
		at = end
	}
	if done == 0 {
		return records
	}
	return append(limited, records[done:]...)
}

var readerCodecs = sync.OnceValue(func() kgo.Decompressor { return boundedCodecs() })

// boundedCodecs returns the library's own decompressor, limited to maxBatchBytes. The library gives that out only as a setting of a client.
func boundedCodecs(opts ...kgo.Opt) kgo.Decompressor {
	client, err := kgo.NewClient(append(opts, kgo.MaxDecompressBatchBytes(maxBatchBytes))...) // it is never used, so it connects to nothing
	if err != nil {
		panic(err) // its options are valid constants
	}
	defer client.Close()
	return client.OptValue(kgo.WithDecompressor).(kgo.Decompressor)
}

// fetchError returns the first real error of a poll.
func fetchError(fetches kgo.Fetches) error {
	for _, failure := range fetches.Errors() {
		if !errors.Is(failure.Err, errFetchFull) {
			return failure.Err
		}
	}
	return nil
}
