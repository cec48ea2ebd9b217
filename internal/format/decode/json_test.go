package decode

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/skysieve/skysieve/internal/data/value"
)

// jsonWriter makes up messages. Each field is named for its type, and mostly has a value of that type.
type jsonWriter struct{ *rand.Rand }

var usualValues = map[string][]string{
	"boolean":   {"true", "false", "1", `"true"`},
	"integer":   {"0", "-0", "7", "-12345678", "123456789", "169747016115028070", "9223372036854775807", "-9223372036854775808", "2.0", "1e3"},
	"float":     {"0.1", "-0.0", "1244.8927001953125", "1.88977865036577e-05", "3.4e38", "16777217", "1E-50", "NaN"},
	"double":    {"61026.21851143322", "-48.35332100179579", "1e999", "1e-00007", "9007199254740993", "0.000000000000000000000000123", "-Infinity"},
	"text":      {`""`, `"g"`, `"exactly8"`, `"a \"quoted\" NaN, \\"`, `"\u00e9\ud83d\ude00\ud800 \/"`, "\"caf\xe9 é\x7f!#]\"", `"` + strings.Repeat("long ", 205) + `"`},
	"timestamp": {`"2026-03-01 23:59:00.008"`, `"2024-02-29T00:00:00Z"`, `"2026-03-01 23:59:00.5"`, "1772409540008", `"2026-03-01"`},
	"json":      {`{"a": [1, NaN, "b c"]}`, "[]", "{}", `"text"`, `{"a":{"b":[[],{}]}}`},
	"bytes":     {`"AP8="`, `"not base64"`},
	"decimal":   {"1.50", "12345678901234567890.123", `"7"`},
	"any":       {"9223372036854775808", "3.5e38", "1.5", `"2026-02-29 23:59:00.008"`, "null", "Infinity", `" "`, "100000000000000000000000000000000000000000"},
}

var fieldNames = strings.Fields("boolean integer float double text timestamp json bytes decimal any")

func (w jsonWriter) pick(choices ...string) string { return choices[w.IntN(len(choices))] }

func (w jsonWriter) space() string { return w.pick("", "", "", "", "", "", " ", "\n\t\r ") }

func (w jsonWriter) object(depth int) string {
	var members []string
	for i, name := range fieldNames {
		if w.IntN(3) == 0 {
			continue
		}
		if w.IntN(8) == 0 {
			name = fieldNames[w.IntN(i+1)] // out of order, or repeated
		}
		text := w.pick(usualValues[name]...)
		switch chance := w.IntN(100); {
		case chance < 3:
			text = w.pick(usualValues[w.pick(fieldNames...)]...)
		case chance < 10 && depth < 3:
			name, text = w.pick("points", "points", "inner", "alert", "other"), w.records(depth+1)
		case chance < 15:
			name = w.pick(strings.ToUpper(name), fmt.Sprintf(`\u%04x%s`, name[0], name[1:]), "unknown", "")
		case chance == 15 && w.IntN(4) == 0:
			name = "retired"
		}
		members = append(members, w.space()+`"`+name+`"`+w.space()+":"+w.space()+text+w.space())
	}
	return "{" + strings.Join(members, ",") + w.space() + "}"
}

func (w jsonWriter) records(depth int) string {
	switch w.IntN(10) {
	case 0:
		return "[" + w.records(depth) + "," + w.space() + w.pick("null", "5", "[NaN, 1]", "{}") + "]"
	case 1:
		return "[" + w.object(depth) + "," + w.object(depth) + "]"
	case 2:
		return w.pick("null", "[ ]", `"text"`, "-1.5")
	}
	return w.object(depth)
}

// damage changes, drops or adds a byte, or cuts the text short.
func (w jsonWriter) damage(text string) string {
	const slips = "\"\"\\\\,,::{}[]0019-+.eEunN \x00\x1f\n\xff"
	at, slip := w.IntN(len(text)), string([]byte{slips[w.IntN(len(slips))]})
	return w.pick(text[:at]+slip+text[at+1:], text[:at]+text[at+1:], text[:at]+slip+text[at:], text[:at], text+slip)
}

// shape wants some of the fields, and only checks others.
func (w jsonWriter) shape() *Shape {
	shape := NewShape()
	for _, path := range []string{"", "points", "inner.points"} {
		for _, name := range fieldNames {
			typ, _ := value.ParseType(strings.ToUpper(name))
			shape.Expect(path, name, typ, w.IntN(5) == 0)
			if w.IntN(2) == 0 {
				shape.Want(path, name, typ)
			}
		}
	}
	shape.Refuse("points", "retired", "that field is retired")
	return shape
}

// describeJSON lists all the records of a message, and its error.
func describeJSON(read func([]byte, *collector) error, message string) string {
	var text strings.Builder
	out := &collector{sink: func(index int, r *Record) error {
		for _, s := range r.sections {
			fmt.Fprintln(&text, index, s.count, s.values)
		}
		return nil
	}}
	err := out.finish(read([]byte(message), out))
	return fmt.Sprint(text.String(), err)
}

func TestJSONReaderAgreesWithLibraries(t *testing.T) {
	w := jsonWriter{rand.New(rand.NewPCG(1, 2))}
	readable, invalid := 0, 0
	for range 12 {
		shape := w.shape()
		fast, plain := New(shape, Options{Envelope: "alert"}), New(shape, Options{Envelope: "alert"})
		for range 200 {
			message := w.pick("", "", "\ufeff") + w.space() + w.records(0) + w.space()
			if w.IntN(2) == 0 {
				message = w.damage(message)
			}
			want := describeJSON(plain.decodePlainly, message)
			require.Equal(t, want, describeJSON(fast.decodeJSON, message), "%q", message)

			strict, err := StrictJSON([]byte(message))
			require.Equal(t, !strings.HasPrefix(want, "not JSON"), err == nil && json.Valid(strict), "%q", message)
			if err != nil {
				invalid++
			} else if strings.HasSuffix(want, "<nil>") {
				readable++
			}
		}
	}
	require.Greater(t, min(readable, invalid), 500)
}

func TestNumbersAreRoundedAsByStrconv(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 30_000 {
		single := float32(random.NormFloat64() * math.Pow(10, float64(random.IntN(30)-12)))
		// The number is at or next to the middle between two FLOATs, where a small error would show.
		f := (float64(single) + float64(math.Nextafter32(single, 0))) / 2
		f = math.Float64frombits(math.Float64bits(f) + uint64(random.IntN(25)-12))
		text := strconv.AppendFloat(nil, f, "efg"[random.IntN(3)], random.IntN(21)-1, 64)
		want, err := strconv.ParseFloat(string(text), 64)
		n, end := scanNumber(append(text, ",       "[:random.IntN(9)]...), 0)
		isRight := err == nil && end == len(text) && n.value(value.Double, text) == value.Real(want)
		if !isRight || n.value(value.Float, text) != value.Real(float64(float32(want))) {
			t.Fatalf("%s is misread", text)
		}
	}
}

func TestJSONLimits(t *testing.T) {
	shape := NewShape()
	shape.Want("points", "x", value.Integer)
	shape.Want("", "last", value.Integer)
	d := New(shape, Options{})
	for _, key := range []string{"points", "skipped"} {
		nested := func(depth int) string {
			return `{"` + key + `":` + strings.Repeat("[", depth-2) + "{}" + strings.Repeat("]", depth-2) + "}"
		}
		require.Contains(t, describeJSON(d.decodeJSON, nested(MaxDepth)), "<nil>")
		require.Equal(t, errTooDeep.Error(), describeJSON(d.decodeJSON, nested(MaxDepth+1)))
	}
	require.Equal(t, errTooManyRows.Error(), describeJSON(d.decodeJSON, `{"points":[`+strings.Repeat("{},", MaxRows)+"{}]}"))

	// Keys that never repeat do not fill the memory, and do not hide those that follow.
	var message strings.Builder
	for i := range 2 * maxKnownKeys {
		fmt.Fprintf(&message, `"key%d":1,`, i)
	}
	require.Equal(t, describeJSON(New(shape, Options{}).decodeJSON, `{"last":7}`), describeJSON(d.decodeJSON, "{"+message.String()+`"last":7}`))
	require.Len(t, d.json.root.keys, maxKnownKeys)
}

func TestMembersAreKeptAsTheirRowIsRead(t *testing.T) {
	shape := NewShape()
	slots := []Slot{shape.WantMember("bid", []string{"price"}, value.Integer), shape.WantMember("bid", []string{"by", "at"}, value.Timestamp)}
	d := New(shape, Options{})
	for message, want := range map[string][]value.Value{
		`{"bid": {"PRICE": 7, "by": {"at": "2026-03-01T23:59:00Z"}}}`: {value.Int(7), value.String("2026-03-01 23:59:00.000")},
		`{"bid":{"price":"7","price":8,"by":[]}}`:                     {value.Int(7), value.Null},
		`{"bid":{"price":7},"bid":{"by":{"at":"soon"}}}`:              {value.Null, value.Null},
	} {
		var got []value.Value
		require.NoError(t, d.Decode(t.Context(), []byte(message), func(_ int, r *Record) error {
			got = []value.Value{r.Value(slots[0], 0), r.Value(slots[1], 0)}
			return nil
		}))
		require.Equal(t, want, got, message)
	}
}
