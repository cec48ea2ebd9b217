package contest

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Row is a row that a filter selected for an alert.
type Row struct {
	Filter int
	Alert  string
	JSON   []byte
}

func (r Row) String() string {
	return fmt.Sprintf("filter %d, alert %s: %s", r.Filter, r.Alert, r.JSON)
}

func order(a, b Row) int {
	return cmp.Or(cmp.Compare(a.Filter, b.Filter), cmp.Compare(a.Alert, b.Alert))
}

// Compare sorts two engines' rows, and returns the first difference. A filter may give an alert at most one row.
func Compare(first, second []Row) error {
	slices.SortFunc(first, order)
	slices.SortFunc(second, order)
	for i := range max(len(first), len(second)) {
		switch {
		case i == len(second) || i < len(first) && order(first[i], second[i]) < 0:
			return fmt.Errorf("only the first has %s", first[i])
		case i == len(first) || order(first[i], second[i]) > 0:
			return fmt.Errorf("only the second has %s", second[i])
		case !sameObject(first[i].JSON, second[i].JSON):
			return fmt.Errorf("the first has %s, and the second %s", first[i], second[i].JSON)
		}
	}
	return nil
}

func sameObject(a, b []byte) bool {
	return bytes.Equal(a, b) || slices.EqualFunc(members(a), members(b), sameValue)
}

// members returns an object's names and values, in turn.
func members(object []byte) (all []gjson.Result) {
	for name, v := range gjson.ParseBytes(object).ForEach {
		all = append(all, name, v)
	}
	return all
}

// sameValue lets fractions differ in their last digits. Whole numbers may be ids past 2^53, and may not.
func sameValue(a, b gjson.Result) bool {
	if a.Type == gjson.Number && b.Type == gjson.Number && strings.ContainsAny(a.Raw+b.Raw, ".eE") {
		return math.Abs(a.Num-b.Num) <= 1e-13*math.Abs(a.Num)
	}
	return a.Raw == b.Raw
}
