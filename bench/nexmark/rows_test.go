package main

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
)

func rowsAfter(t *testing.T, query, printed string) []string {
	t.Helper()
	table := newTable(query)
	_, err := io.Copy(table, iotest.OneByteReader(strings.NewReader(printed)))
	require.NoError(t, err)
	return table.rows()
}

func TestUpdatesLeaveTheSameRowsWithOrWithoutRetractions(t *testing.T) {
	want := []string{"10, 7", "11, 6"}
	require.Equal(t, want, rowsAfter(t, "q4", "+I[10, 5]\n+I[11, 6]\n-U[10, 5]\n+U[10, 7]\n+I[12, 1]\n-D[12, 1]\n"))
	require.Equal(t, want, rowsAfter(t, "q4", "+U[10, 5]\n+U[11, 6]\n+U[10, 7]\n"))
}

func TestJavasTimesAreSpelledOut(t *testing.T) {
	require.Equal(t, []string{"2026-03-01 23:59:00.000, 2026-03-01 23:59:01.000, 2026-03-01 23:59:01.250, 2026-03-01"},
		rowsAfter(t, "q0", "+I[2026-03-01T23:59, 2026-03-01T23:59:01, 2026-03-01T23:59:01.250, 2026-03-01]\n"))
}

func TestAnyDifferenceInRowsIsAnError(t *testing.T) {
	require.NoError(t, compareRows([]string{"a", "b"}, []string{"a", "b"}))
	require.ErrorContains(t, compareRows([]string{"a", "a"}, []string{"a"}), "only skysieve has the row [a]")
	require.ErrorContains(t, compareRows([]string{"a", "c"}, []string{"a", "b"}), "only Flink has the row [b]")
	require.ErrorContains(t, compareRows(nil, nil), "no rows")
}
