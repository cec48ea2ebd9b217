package decode

import "github.com/skysieve/skysieve/internal/data/value"

const (
	// A run has at most maxRunFields. A wide record is cut into several, since each has far fewer layouts than the whole.
	maxRunFields = 36
	// A run of fewer than minRunFields is read as quickly without a layout.
	minRunFields = 4
	// maxLayouts is how many layouts a run remembers.
	maxLayouts = 8
	// maxRunsWithLayouts bounds the memory of one schema's layouts to about a megabyte, since a message can bring a schema of any size.
	maxRunsWithLayouts = 100
)

// Learning a layout costs about as much as missCost uses of one save. A run whose layouts keep changing, as they do with free text,
// builds up a debt. At maxDebt, it is read without layouts for the next restReads times.
const (
	missCost  = 4
	maxDebt   = 32 * missCost
	restReads = 256
)

// run is some consecutive fields of a record, and the layouts that they have lately had.
type run struct {
	fields []node
	// plain is set if the run never has a layout.
	plain bool
	// layouts has the most recently used first.
	layouts []*layout
	// debt rises by missCost for each layout that is learnt, and falls by one for each that is used again.
	debt int
	// rest is how many more times the run is to be read without layouts.
	rest int
}

// splitIntoRuns cuts a record's fields into runs. A field that has parts is a run by itself.
func (c *compiler) splitIntoRuns(fields []node) (runs []run) {
	for len(fields) > 0 {
		scalars := 0
		for scalars < len(fields) && fields[scalars].parts == nil {
			scalars++
		}
		if scalars == 0 {
			runs = append(runs, run{fields: fields[:1], plain: true})
			fields = fields[1:]
		}
		for left := (scalars + maxRunFields - 1) / maxRunFields; left > 0; left-- {
			n := scalars / left
			plain := n < minRunFields || c.runsWithLayouts == maxRunsWithLayouts
			if !plain {
				c.runsWithLayouts++
			}
			runs = append(runs, run{fields: fields[:n], plain: plain})
			fields = fields[n:]
			scalars -= n
		}
	}
	return runs
}

// readRuns reads the fields of a record. Those that are kept go into row.
func (r *reader) readRuns(runs []run, row []value.Value) {
	for i := range runs {
		u := &runs[i]
		if u.plain || len(r.data)-r.pos < len(window{}) {
			r.readFields(u.fields, row)
			continue
		}
		w := (*window)(r.data[r.pos:])
		switch l := u.layoutOf(w); {
		case l == nil:
			r.readFields(u.fields, row)
		case len(l.picks) == 0:
			r.pos += l.size
		default:
			r.readPicks(l, w, row)
		}
	}
}

// layoutOf returns the layout that the run has in w, or nil if it is to be read field by field.
func (u *run) layoutOf(w *window) *layout {
	if u.rest > 0 {
		u.rest--
		return nil
	}
	for i, l := range u.layouts {
		if l.fits(w) {
			u.debt = max(u.debt-1, 0)
			u.moveToFront(i)
			return l
		}
	}
	u.debt += missCost
	if u.debt >= maxDebt {
		u.debt -= maxLayouts * missCost // leave enough to learn a full set again
		u.rest = restReads
	}
	if len(u.layouts) < maxLayouts {
		u.layouts = append(u.layouts, &layout{})
	}
	last := len(u.layouts) - 1
	if !u.layouts[last].learn(u.fields, w) {
		u.layouts = u.layouts[:last]
		return nil
	}
	u.moveToFront(last)
	return u.layouts[0]
}

func (u *run) moveToFront(i int) {
	for ; i > 0; i-- {
		u.layouts[i-1], u.layouts[i] = u.layouts[i], u.layouts[i-1]
	}
}
