package sqlrunner

import (
	"math"

	"modernc.org/libc"
	sqlite "modernc.org/sqlite/lib"

	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
	"github.com/skysieve/skysieve/internal/sql/condition"
)

// SQLite takes far longer to reject a row of a light curve than Go does. So a cursor skips the rows that must fail
// a comparison of a column with a constant, such as band = 'g'. SQLite still tests the others, as if nothing had been skipped.

const maxRowTests = 3

// plannedTest is a rowTest without its constant. SQLite keeps an array of them, the plan, from tableBestIndex for cursorRewind.
type plannedTest struct {
	column     int32
	comparison condition.Comparison
}

// rowTest compares a column with a constant. It is part of a cursor, and so can hold no Go pointer.
type rowTest struct {
	plannedTest
	number float64
	// text has a constant text, of which there are textBytes. That is -1 if the constant is a number.
	text      [24]byte
	textBytes int
}

var comparisons = map[uint8]condition.Comparison{
	sqlite.SQLITE_INDEX_CONSTRAINT_EQ: condition.Equal,
	sqlite.SQLITE_INDEX_CONSTRAINT_LT: condition.Less,
	sqlite.SQLITE_INDEX_CONSTRAINT_LE: condition.AtMost,
	sqlite.SQLITE_INDEX_CONSTRAINT_GT: condition.Greater,
	sqlite.SQLITE_INDEX_CONSTRAINT_GE: condition.AtLeast,
}

// planRowTests asks SQLite for the constants of those of a loop's constraints by which rows can be skipped.
// It leaves the loop's estimated cost alone, so the order of a join's loops, and that of its rows, stay the same.
func planRowTests(tls *libc.TLS, indexInfo uintptr, table *catalog.Table) {
	if table.Single || table.Loose || table.Streamed {
		return
	}
	info := at[sqlite.Tsqlite3_index_info](indexInfo)
	constraints := sliceAt[sqlite.Tsqlite3_index_constraint](info.FaConstraint, info.FnConstraint)
	usage := sliceAt[sqlite.Tsqlite3_index_constraint_usage](info.FaConstraintUsage, info.FnConstraint)
	var count int32
	for i, c := range constraints {
		comparison := comparisons[c.Fop]
		isColumn := c.FiColumn >= 0 && int(c.FiColumn) < len(table.Columns)
		if count == maxRowTests || c.Fusable == 0 || comparison == 0 || !isColumn ||
			!canTest(tls, indexInfo, int32(i), &table.Columns[c.FiColumn], comparison) {
			continue
		}
		if info.FidxStr == 0 {
			const planBytes = 8 * maxRowTests
			info.FidxStr, info.FneedToFreeIdxStr = sqlite.Xsqlite3_malloc(tls, planBytes), 1
		}
		if info.FidxStr == 0 {
			return
		}
		at[[maxRowTests]plannedTest](info.FidxStr)[count] = plannedTest{column: c.FiColumn, comparison: comparison}
		count++
		usage[i].FargvIndex = count
	}
}

// canTest reports whether a constraint compares a stored column with a constant that SQLite need not convert.
func canTest(tls *libc.TLS, indexInfo uintptr, constraint int32, column *catalog.Column, c condition.Comparison) bool {
	const pointerSize = 8
	out := tls.Alloc(pointerSize)
	defer tls.Free(pointerSize)
	if column.Feature != nil || sqlite.Xsqlite3_vtab_rhs_value(tls, indexInfo, constraint, out) != sqlite.SQLITE_OK {
		return false
	}
	kind := sqlite.Xsqlite3_value_type(tls, *at[uintptr](out))
	switch column.Type {
	case value.Boolean, value.Integer, value.Float, value.Double:
		return kind == sqlite.SQLITE_INTEGER || kind == sqlite.SQLITE_FLOAT
	case value.Text:
		collation := libc.GoString(sqlite.Xsqlite3_vtab_collation(tls, indexInfo, constraint))
		return kind == sqlite.SQLITE_TEXT && c == condition.Equal && collation == "BINARY"
	}
	return false
}

// setRowTests gives the cursor the tests of a plan, with their constants. It leaves out any that it could not answer exactly.
func (c *cursor) setRowTests(tls *libc.TLS, plan uintptr, constants []uintptr) {
	c.testCount = 0
	for i, constant := range constants {
		test := &c.tests[c.testCount]
		test.plannedTest = at[[maxRowTests]plannedTest](plan)[i]
		isExact := false
		switch sqlite.Xsqlite3_value_type(tls, constant) {
		case sqlite.SQLITE_INTEGER, sqlite.SQLITE_FLOAT:
			test.number, test.textBytes = sqlite.Xsqlite3_value_double(tls, constant), -1
			isExact = math.Abs(test.number) < condition.ExactLimit
		case sqlite.SQLITE_TEXT:
			address := sqlite.Xsqlite3_value_text(tls, constant)
			text := bytesAt(address, sqlite.Xsqlite3_value_bytes(tls, constant))
			test.textBytes = copy(test.text[:], text)
			isExact = address != 0 && test.textBytes == len(text)
		}
		if isExact {
			c.testCount++
		}
	}
}

// skipRows moves the cursor on to the first row, from its current one, that passes all its tests.
func (c *cursor) skipRows(table *batch.Table) {
	// Each test in turn moves on to a row that passes it, until all have agreed on one.
	for i, agreed := 0, 0; agreed < c.testCount && c.row < c.end; i++ {
		if i == c.testCount {
			i = 0
		}
		next := c.tests[i].firstPassing(table, c.row, c.end)
		if next > c.row {
			c.row, agreed = next, 0
		}
		agreed++
	}
}

// firstPassing returns the first row from row on that may pass the test, or end if there is none before that.
func (t *rowTest) firstPassing(table *batch.Table, row, end int) int {
	vector := table.Columns[t.column]
	if vector == nil {
		return row
	}
	if t.textBytes >= 0 {
		texts, _ := vector.Texts()
		for row < end && end <= len(texts) && texts[row] != string(t.text[:t.textBytes]) {
			row++
		}
	} else if reals := vector.Reals(); end <= len(reals) {
		for row < end && !t.holds(reals[row]) {
			row++
		}
	} else if ints, _ := vector.Ints(); end <= len(ints) {
		for row < end && !t.holds(float64(ints[row])) {
			row++
		}
	}
	return row
}

// holds reports whether a number passes the test. NaN, which stands for NULL, does not.
func (t *rowTest) holds(x float64) bool {
	return t.comparison&condition.Less != 0 && x < t.number ||
		t.comparison&condition.Greater != 0 && x > t.number ||
		t.comparison&condition.Equal != 0 && x == t.number
}
