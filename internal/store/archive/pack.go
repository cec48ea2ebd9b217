package archive

import (
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/skysieve/skysieve/internal/astro/healpix"
	"github.com/skysieve/skysieve/internal/astro/reference"
	"github.com/skysieve/skysieve/internal/astro/sky"
	"github.com/skysieve/skysieve/internal/astro/survey/spec"
	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
)

// packer encodes the alerts of one survey. It names columns as "table.column".
type packer struct {
	format    *surveyFormat
	tables    []packedTable // in the order of the layout
	objectIDs []string
	positions []reference.Position
	time      string
}

type packedTable struct {
	*tableLayout
	columns []string
	// clock is the index of the column that holds the time of observation in place of now(), or -1.
	clock int
	// These are indexes of columns in a table of points. id is -1 if the points have none.
	time, id int
	key      []int
}

func newPacker(s *surveyFormat) *packer {
	id, prefix := s.stream.Identity, s.stream.Tables[0].Name+"."
	p := &packer{
		format: s, time: prefix + id.Time,
		positions: []reference.Position{s.definition.ObjectPosition, {RA: prefix + id.RA, Dec: prefix + id.Dec}},
	}
	for _, name := range id.Object {
		p.objectIDs = append(p.objectIDs, prefix+name)
	}
	kept := s.definition.Archive
	for _, layout := range s.layout.tables {
		t := packedTable{tableLayout: layout}
		for _, c := range layout.Columns {
			t.columns = append(t.columns, layout.Name+"."+c.Name)
		}
		t.clock = slices.Index(t.columns, kept.Clock)
		if layout.Points {
			points := kept.Points[slices.IndexFunc(kept.Points, func(p spec.PointTable) bool { return p.Table == layout.Name })]
			t.time = layout.column(s.stream.Tables[s.stream.Table(layout.Name)].Order)
			t.id = layout.column(points.ID)
			for _, name := range points.Key {
				t.key = append(t.key, layout.column(name))
			}
		}
		p.tables = append(p.tables, t)
	}
	return p
}

func (p *packer) feature() *catalog.Feature {
	f := &catalog.Feature{
		Columns: []catalog.Column{{Name: "alert", Type: value.Bytes}},
		Compute: func(a catalog.Alert, out []value.Value) { out[0] = value.Blob(p.pack(a)) },
	}
	for _, t := range p.tables {
		f.Reads = append(f.Reads, t.columns...)
	}
	return f
}

// packBuffers is the memory that packing one alert needs.
type packBuffers struct {
	rows, points, scratch []byte
	columns               []value.Series
	writer                rowWriter
}

var packPool = sync.Pool{New: func() any { return new(packBuffers) }}

func (p *packer) pack(a catalog.Alert) string {
	b := packPool.Get().(*packBuffers)
	defer packPool.Put(b)
	b.rows, b.points = b.rows[:0], b.points[:0]
	summary := p.identify(a)
	for i := range p.tables {
		t := &p.tables[i]
		p.readColumns(a, t, b)
		b.writer.reset(t.tableLayout, b.columns)
		if t.Points {
			summary.firstPoint = min(summary.firstPoint, t.packPoints(i, b))
			continue
		}
		b.scratch = b.scratch[:0]
		if len(b.columns) > 0 {
			b.scratch = b.writer.appendRow(b.scratch, 0)
		}
		b.rows = appendText(b.rows, b.scratch)
	}
	// The pool must not keep the batch alive.
	clear(b.columns[:cap(b.columns)])
	clear(b.writer.columns[:cap(b.writer.columns)])
	b.scratch = append(summary.appendSummary(b.scratch[:0]), b.rows...)
	b.rows = appendText(b.rows[:0], b.scratch)

	var packed strings.Builder
	packed.Grow(len(b.rows) + len(b.points))
	packed.Write(b.rows)
	packed.Write(b.points)
	return packed.String()
}

// readColumns puts a table's columns in the buffers, or none if the alert has no rows there.
func (p *packer) readColumns(a catalog.Alert, t *packedTable, b *packBuffers) {
	b.columns = b.columns[:0]
	if a.Column(t.columns[0]).Len() == 0 {
		return
	}
	for _, name := range t.columns {
		b.columns = append(b.columns, a.Column(name))
	}
	if t.clock >= 0 {
		observed := value.NewVector(value.Timestamp)
		observed.Append(value.Time(p.format.stream.Identity.ToTime(a.Column(p.time).First().Real())))
		b.columns[t.clock] = observed.Slice(0, 1)
	}
}

// identify returns a state that has the object's id and position.
func (p *packer) identify(a catalog.Alert) state {
	s := state{ra: math.NaN(), dec: math.NaN(), cell: noCell, firstPoint: math.Inf(1)}
	for i, name := range p.objectIDs {
		if id := a.Column(name).First(); isID(id) {
			s.objectID, s.moving = id.Text(), i > 0
			break
		}
	}
	for _, at := range p.positions {
		ra, dec := a.Column(at.RA).First(), a.Column(at.Dec).First()
		if ra.IsNull() || dec.IsNull() {
			continue
		}
		if wrapped := sky.WrapLongitude(ra.Real()); healpix.OnSky(wrapped, dec.Real()) {
			s.ra, s.dec, s.cell = wrapped, dec.Real(), int64(healpix.Cell(wrapped, dec.Real()))
		}
		break
	}
	return s
}

// isID reports whether a value can be an id. Some producers write 0 where there is none.
func isID(v value.Value) bool { return !v.IsNull() && v != value.Int(0) }

// packPoints encodes the rows that are in the buffers as points, and returns the earliest of their times.
func (t *packedTable) packPoints(table int, b *packBuffers) (first float64) {
	first = math.Inf(1)
	if len(b.columns) == 0 {
		return first
	}
	for i := range b.columns[0].Len() {
		p := point{key: t.keyOf(i, b), days: b.columns[t.time].At(i).Real(), table: table, place: i}
		b.scratch = b.writer.appendRow(b.scratch[:0], i)
		b.points = appendText(p.appendHeader(b.points), b.scratch)
		if p.days < first {
			first = p.days
		}
	}
	return first
}

// keyOf returns the key of the point in row i. The recipe is stored format.
func (t *packedTable) keyOf(i int, b *packBuffers) uint64 {
	b.scratch = appendText(b.scratch[:0], t.Name)
	if t.id >= 0 && isID(b.columns[t.id].At(i)) {
		b.scratch = value.EncodeKey(b.scratch, b.columns[t.id].At(i))
		return hash(b.scratch)
	}
	b.scratch = value.EncodeKey(b.scratch, b.columns[t.time].At(i))
	for _, column := range t.key {
		b.scratch = value.EncodeKey(b.scratch, b.columns[column].At(i))
	}
	return hash(b.scratch)
}
