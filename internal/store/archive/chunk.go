package archive

import (
	"cmp"
	"context"
	"database/sql"
	"math"
	"slices"
	"sync"

	"github.com/klauspost/compress/s2"
)

// periodDays is the length of the period whose points share a chunk. It is stored format.
const periodDays = 32

// These are the first and the last period. Points that have no time are in the first.
const firstPeriod, lastPeriod = math.MinInt32, math.MaxInt32

// periodOf returns the period of a time in the survey's own days.
func periodOf(days float64) int64 {
	if math.IsNaN(days) {
		return firstPeriod
	}
	return int64(min(max(math.Floor(days/periodDays), firstPeriod), lastPeriod))
}

// point is one copy of a detection, a limit or a forced measurement.
type point struct {
	*source
	// key is a hash of the table's name and of the values that identify the point. Copies of a point have the same key.
	key uint64
	// days is the point's time. It is NaN if there is none.
	days float64
	// table is an index into the source's layout, and place is the point's index among that table's rows in the packet.
	table, place int
	row          string
}

// appendHeader encodes what comes before the point's row.
func (p *point) appendHeader(dst []byte) []byte {
	dst = appendReal(appendFixed(dst, p.key), p.days)
	return appendUint(appendUint(dst, p.table), p.place)
}

func (r *reader) point(from *source) point {
	return point{source: from, key: r.fixed(), days: r.real(), table: r.uint(), place: r.uint(), row: r.text()}
}

// replaces reports whether a copy of a point takes the place of another. The earliest packet wins. That is usually the one
// that the point triggered, which has the most fields. It also means that alerts which arrive in order only ever add points.
func (p *point) replaces(other *point) bool {
	if order := compareAlerts(&p.Packet, &other.Packet); order != 0 {
		return order < 0
	}
	return cmp.Or(compareCopies(p.source, other.source, p.row, other.row), cmp.Compare(p.place, other.place)) < 0
}

// comparePoints orders points by time. Those of the same time are in the order of their packets, and of their places there.
func comparePoints(a, b point) int {
	if order := cmp.Compare(a.days, b.days); order != 0 {
		return order
	}
	return cmp.Or(compareAlerts(&a.Packet, &b.Packet), cmp.Compare(a.place, b.place), cmp.Compare(a.key, b.key))
}

// chunkKey identifies a chunk.
type chunkKey struct {
	object string
	period int64
	family string
}

// chunk is a set of points, with one copy of each.
type chunk struct {
	points  []point
	indexes map[uint64]int // by key; made when it is first needed
	changed bool
	// storedPoints and storedBytes are the size of the chunk as it was read from the database.
	storedPoints, storedBytes int
}

// add merges a copy of a point into the chunk.
func (c *chunk) add(p point) {
	if c.indexes == nil {
		c.indexes = make(map[uint64]int, len(c.points))
		for i := range c.points {
			c.indexes[c.points[i].key] = i
		}
	}
	i, isKnown := c.indexes[p.key]
	switch {
	case !isKnown:
		c.indexes[p.key] = len(c.points)
		c.points = append(c.points, p)
	case p.replaces(&c.points[i]):
		c.points[i] = p
	default:
		return
	}
	c.changed = true
}

// chunkBuffers is the memory that encoding or decoding a chunk needs.
type chunkBuffers struct{ plain, compressed []byte }

var chunkPool = sync.Pool{New: func() any { return new(chunkBuffers) }}

// encode returns the stored form of a chunk: its points in order, compressed with Snappy.
// Each comes after the number of its source. A source is itself written where it is first used.
func (c *chunk) encode() []byte {
	slices.SortFunc(c.points, comparePoints)
	c.indexes = nil
	b := chunkPool.Get().(*chunkBuffers)
	defer chunkPool.Put(b)
	plain := appendUint(b.plain[:0], len(c.points))
	numbers, number := map[source]int{}, 0
	for i := range c.points {
		p := &c.points[i]
		isKnown := i > 0 && p.source == c.points[i-1].source
		if !isKnown {
			number, isKnown = numbers[*p.source]
		}
		if isKnown {
			plain = appendUint(plain, number)
		} else {
			number = len(numbers)
			plain = p.appendSource(appendUint(plain, number))
			numbers[*p.source] = number
		}
		plain = appendText(p.appendHeader(plain), p.row)
	}
	b.plain = plain
	b.compressed = s2.EncodeSnappy(b.compressed[:cap(b.compressed)], plain)
	return slices.Clone(b.compressed)
}

// decodeChunk returns nil if the chunk is damaged.
func decodeChunk(encoded []byte) *chunk {
	const maxExpansion = 32 // Snappy never does better than this
	size, err := s2.DecodedLen(encoded)
	if err != nil || size > maxExpansion*len(encoded) {
		return nil
	}
	b := chunkPool.Get().(*chunkBuffers)
	defer chunkPool.Put(b)
	if b.plain, err = s2.Decode(b.plain[:cap(b.plain)], encoded); err != nil {
		return nil
	}
	r := reader{rest: string(b.plain)}
	count := r.uint()
	c := &chunk{points: make([]point, 0, min(count, size)), storedPoints: count, storedBytes: len(encoded)}
	var sources []*source
	for range count {
		number := r.uint()
		if number == len(sources) {
			sources = append(sources, new(r.source()))
		}
		if r.failed || number >= len(sources) {
			return nil
		}
		c.points = append(c.points, r.point(sources[number]))
	}
	if r.failed || r.rest != "" {
		return nil
	}
	return c
}

// periods is a run of one object's periods, with both ends included.
type periods struct {
	object      string
	first, last int64
}

// readChunks calls visit for each chunk in some periods, of every family and in no set order. The chunk is nil if it is damaged.
func (a *Archive) readChunks(ctx context.Context, tx *sql.Tx, format *surveyFormat, wanted []periods, visit func(chunkKey, *chunk) error) error {
	if len(wanted) == 0 {
		return nil
	}
	rows := make([][]any, len(wanted))
	for i, w := range wanted {
		rows[i] = []any{w.object, w.first, w.last}
	}
	s := a.statement()
	list := a.store.list(s, []column{{"object", textType}, {"low", integerType}, {"high", integerType}}, rows)
	query := "SELECT id, period, family, chunk FROM " + list + " CROSS JOIN " + format.points +
		" WHERE id = object AND period >= low AND period <= high"
	var key chunkKey
	var encoded sql.RawBytes
	return s.eachRow(ctx, tx, query, []any{&key.object, &key.period, &key.family, &encoded}, func() error {
		return visit(key, decodeChunk(encoded))
	})
}
