package stateful

import (
	"slices"
	"strings"

	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/dataflow"
)

// The two inputs of a join, by port.
const (
	leftSide  = 0
	rightSide = 1
)

func otherSide(side int) int { return 1 - side }

// joiner has what the interval join and the latest join share: join keys, the join condition, and padding for outer joins.
type joiner struct {
	spec *dataflow.Join
	// condition is the rest of the ON clause. It is nil if the clause only compares keys and times.
	condition *evaluator
}

func newJoiner(j *runningJob, spec *dataflow.Join) (joiner, error) {
	if spec.On == nil {
		return joiner{spec: spec}, nil
	}
	condition, err := j.newEvaluator(spec.On)
	return joiner{spec: spec, condition: condition}, err
}

// joinKey returns the join key of an encoded row. It returns false if the key has a NULL, since such a row matches nothing.
func (j *joiner) joinKey(data string) (string, bool) {
	var buffer [64]byte
	key := buffer[:0]
	for range j.spec.Keys {
		v := decodeFirst(data)
		if v.IsNull() {
			return "", false
		}
		key = value.EncodeKey(key, normalizeKeyValue(v))
		data = data[encodedSize(data):]
	}
	return string(key), true
}

// normalizeKeyValue turns text that spells a number into that number.
// SQLite may find 7 and '7' equal, so they must have the same join key.
func normalizeKeyValue(v value.Value) value.Value {
	if v.Kind() != value.KindText {
		return v
	}
	text := v.Text()
	if text == "" || text[0] > '9' || strings.Contains(text, ":") {
		return v // it cannot be a number, which saves trying to parse most names and times
	}
	if number, err := value.Integer.Convert(v); err == nil {
		return number
	}
	if number, err := value.Double.Convert(v); err == nil {
		return number
	}
	return v
}

// checkCondition reports, for each joined row, whether it meets the join condition.
func (j *joiner) checkCondition(n *node, joined []row) []bool {
	n.job.countSteps(len(joined))
	if j.condition == nil || len(joined) == 0 {
		return slices.Repeat([]bool{true}, len(joined))
	}
	passed := make([]bool, len(joined))
	j.condition.run(n.job, joined, func(i int, _ string) { passed[i] = true })
	return passed
}

// padWithNulls returns what an outer join emits for a row of the given side that has no match.
func (j *joiner) padWithNulls(side int, r row) row {
	nulls := strings.Repeat(encode(value.Null), j.spec.Widths[otherSide(side)])
	return joinRows(side, r, storedRow{Data: nulls})
}

// joinRows joins r, which is from the given side, to a row of the other side. The columns and the id of the left row come first.
func joinRows(side int, r row, other storedRow) row {
	if side == leftSide {
		r.data += other.Data
		r.id = encode(value.String(r.id), value.String(other.ID))
	} else {
		r.data = other.Data + r.data
		r.id = encode(value.String(other.ID), value.String(r.id))
	}
	return r
}
