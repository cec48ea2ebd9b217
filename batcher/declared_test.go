package batcher_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/batcher"
	"github.com/skysieve/skysieve/internal/data/batch"
	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/format/decode"
	"github.com/skysieve/skysieve/internal/format/files"
	"github.com/skysieve/skysieve/internal/sql/parse"
)

func declare(t testing.TB, sql string) (*batcher.Batcher, *catalog.Table) {
	statements, err := parse.Script(sql)
	require.NoError(t, err)
	stream, needs := statements[0].Declaration.Stream(nil), catalog.Needs{}
	for i := range stream.Tables[0].Columns {
		needs.Add(stream, catalog.Ref{Column: i})
	}
	return batcher.New(stream, needs, nil, batch.Limits{Alerts: 1000, Bytes: 1 << 20}), stream.Tables[0]
}

// read returns a line for each row of the messages, and for each that is unreadable.
func read(t *testing.T, sql string, messages ...batch.Message) string {
	b, table := declare(t, sql)
	var lines []string
	for _, m := range messages {
		unreadable, err := b.Add(t.Context(), m, nil)
		require.NoError(t, err)
		for i, alert := range b.Batch().Alerts {
			var row []string
			for _, c := range table.Columns {
				row = append(row, b.Batch().View(i).Column(table.Name+"."+c.Name).At(0).Text())
			}
			if alert.Deleted {
				row = append(row, "gone")
			}
			lines = append(lines, strings.Join(row, "|"))
		}
		if b.Reset(); unreadable != nil {
			lines = append(lines, "! "+unreadable.Error())
		}
	}
	return strings.Join(lines, "\n")
}

func TestKeys(t *testing.T) {
	const (
		text  = "CREATE TABLE s (k STRING PRIMARY KEY, v INT) WITH (format='json')"
		whole = "CREATE TABLE s (k BIGINT PRIMARY KEY, ts TIMESTAMP) WITH (format='json', timestamp='ts')"
		pair  = "CREATE TABLE s (a INT, b STRING, v INT, PRIMARY KEY (a, b)) WITH (format='json')"
		table = "CREATE STREAM s (k STRING KEY, a INT, b INT) WITH (format='delimited')"
	)
	for _, c := range []struct{ sql, key, value, want string }{
		{text, "x", `{"v":1}`, "x|1"},
		{text, `"x"`, `{"v":1}`, "x|1"},
		{text, `{"K":"x"}`, `{"v":1}`, "x|1"},
		{text, "x", `{"k":"y","v":1}`, "y|1"},
		{text, "x", "", "x||gone"},
		{text, "", `{"v":1}`, "! the record has no k, which is in its PRIMARY KEY"},
		{text, "", "", "! the message is empty"},
		{whole, "1234", "", "1234||gone"},
		{whole, "\x00\x00\x00\x00\x00\x00\x01\x00", "", "256||gone"},
		{whole, "abcd", "", `! the record's key: column k: "abcd" is not a value of type INTEGER`},
		{whole, "1", `{"ts":"2026-02-30 00:00:00.000"}`, `! field ts: "2026-02-30 00:00:00.000" is not a value of type TIMESTAMP`},
		{pair, `{"a":1,"b":"x"}`, "", "1|x||gone"},
		{pair, "1", "{}", "! the record's key: it must be a JSON object, since it holds several columns"},
		{table, "x", "1,2", "x|1|2"},
		{table, "x", "y,1,2", "y|1|2"},
		{table, "", "1,2", "! expected 3 fields (k, a, b), found 2"},
	} {
		m := batch.Message{Key: []byte(c.key)}
		if c.value != "" {
			m.Value = []byte(c.value)
		}
		require.Equal(t, c.want, read(t, c.sql, m), "%q: %s", c.key, c.value)
	}
}

func TestCSVFiles(t *testing.T) {
	const (
		sql     = "CREATE STREAM s (name STRING, note STRING, n INT) WITH (format='csv')"
		lacking = "! the header (note, name, count) lacks n, and its columns are not in the stream's order"
	)
	for text, want := range map[string]string{
		"\ufeffName,note,N\r\na,\"b,\"\"c\"\"\",1\r\n\r\n,,\r\nd,,\r\n": "a|b,\"c\"|1\nd||",
		"a,\"b\r\n\r\nc\",1\rd,e,2":                                     "a|b\n\nc|1\nd|e|2",
		"a,\"b,1\nc,d,2\ne,\"f\",3\n":                                   "! not CSV: extraneous or missing \" in quoted-field\nc|d|2\ne|f|3",
		"note,name,n\na,b,1\n":                                          "b|a|1",
		"N;other;Note;name\n1;x;a;b\n2;x\n":                             "b|a|1\n! expected 4 fields, as in the header, found 2",
		"note,name,count\na,b,1\n":                                      lacking + "\n" + lacking,
		"Object Name,Remark,Count\na,b,1\n":                             "! " + decode.ErrHeading.Error() + "\na|b|1",
		"No name,b,1\n":                                                 "No name|b|1",
		"name;note;n;\na;b,c;1;\nd;;;\n":                                "a|b,c|1\nd||",
		"a;b;1\n":                                                       "! expected 3 fields (name, note, n), found 1; if semicolons separate them, declare value_delimiter=';'",
		"a,caf\xe9,1\n":                                                 "! the text is not UTF-8; save the file as UTF-8",
	} {
		folder := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(folder, "f.csv"), []byte(text), 0o600))
		var messages []batch.Message
		for m, err := range files.List([]string{folder}).Files[0].Messages(io.Discard) {
			require.NoError(t, err)
			messages = append(messages, m)
		}
		require.Equal(t, want, read(t, sql, messages...), "%q", text)
	}
}

func TestAHeaderAppliesOnlyToItsOwnMessage(t *testing.T) {
	const sql = "CREATE STREAM s (a STRING, b STRING) WITH (format='csv')"
	got := read(t, sql, batch.Message{Value: []byte("b,a\n1,2")}, batch.Message{Value: []byte("1,2")}, batch.Message{Value: []byte("b,a")})
	require.Equal(t, "2|1\n1|2\n! this header differs from the stream's columns (a, b), and other messages are read by position", got)
}

func BenchmarkSmallEvent(b *testing.B) {
	for format, text := range map[string]string{"json": `{"k":"a17","v":12.5,"ts":"2026-01-02 03:04:05.678"}`, "csv": "a17,12.5,2026-01-02 03:04:05.678"} {
		b.Run(format, func(b *testing.B) {
			in, _ := declare(b, fmt.Sprintf("CREATE STREAM s (k STRING, v DOUBLE, ts TIMESTAMP, WATERMARK FOR ts AS ts) WITH (format='%s')", format))
			m, cut := batch.Message{Value: []byte(text), Time: time.Now()}, func() error { in.Reset(); return nil }
			for b.Loop() {
				if unreadable, _ := in.Add(b.Context(), m, cut); unreadable != nil {
					b.Fatal(unreadable)
				}
			}
		})
	}
}

func TestACSVRowMayHaveTheNamesOfColumnsAsValues(t *testing.T) {
	const sql = "CREATE STREAM s (blue STRING, red STRING, g INT, r INT) WITH (format='csv')"
	require.Equal(t, "g|r|18|17", read(t, sql, batch.Message{Value: []byte("g,r,18,17")}))
}
