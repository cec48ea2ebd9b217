package decode

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/avro"

	"github.com/skysieve/skysieve/internal/data/value"
)

// madeUpType is an Avro type, with a column type that can hold it and a way to make its values.
type madeUpType struct {
	avro   string
	column value.Type
	// make returns a value for the Avro library, and what the column should then hold. Values of one size are encoded in equal lengths.
	make func(random *rand.Rand, size int) (any, value.Value)
}

func madeUpLong(random *rand.Rand, size int) int64 {
	zigzag := (random.Uint64() | 1<<63) >> (63 - min(7*size+3, 63))
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}

func madeUpText(random *rand.Rand, size int) string {
	return strings.Repeat(string(rune(random.IntN(128))), size*size)
}

var madeUpTypes = []madeUpType{
	{`"float"`, value.Float, func(random *rand.Rand, _ int) (any, value.Value) {
		x := math.Float32frombits(random.Uint32())
		return x, value.Real(float64(x))
	}},
	{`"double"`, value.Double, func(random *rand.Rand, _ int) (any, value.Value) {
		x := math.Float64frombits(random.Uint64())
		return x, value.Real(x)
	}},
	{`"boolean"`, value.Boolean, func(random *rand.Rand, _ int) (any, value.Value) {
		x := random.IntN(2) == 0
		return x, value.Bool(x)
	}},
	{`"long"`, value.Integer, func(random *rand.Rand, size int) (any, value.Value) {
		x := madeUpLong(random, size)
		return x, value.Int(x)
	}},
	{`"long"`, value.Double, func(random *rand.Rand, size int) (any, value.Value) {
		x := madeUpLong(random, size)
		return x, value.Real(float64(x))
	}},
	{`"string"`, value.Text, func(random *rand.Rand, size int) (any, value.Value) {
		x := madeUpText(random, size)
		return x, value.String(x)
	}},
	{`"bytes"`, value.Bytes, func(random *rand.Rand, size int) (any, value.Value) {
		x := madeUpText(random, size)
		return []byte(x), value.Blob(x)
	}},
	{`"string"`, value.Integer, func(random *rand.Rand, size int) (any, value.Value) {
		x := int64(math.Pow10(size)) + random.Int64N(9)
		return fmt.Sprint(x), value.Int(x)
	}},
	{`{"type":"enum","name":"NAME","symbols":["g","r"]}`, value.Text, func(random *rand.Rand, _ int) (any, value.Value) {
		x := []string{"g", "r"}[random.IntN(2)]
		return x, value.String(x)
	}},
	{`{"type":"array","items":"int"}`, value.JSON, func(_ *rand.Rand, size int) (any, value.Value) {
		return []any{size}, value.String(fmt.Sprintf("[%d]", size))
	}},
}

// madeUpCurve is a schema of an array of wide records, and a shape that wants some of their fields.
type madeUpCurve struct {
	schema *avro.Schema
	shape  *Shape
	fields []madeUpField
}

type madeUpField struct {
	madeUpType
	name               string
	optional, isWanted bool
	// isNull and size change seldom, so that most records have the layout of the one before.
	isNull bool
	size   int
}

func newMadeUpCurve(random *rand.Rand) *madeUpCurve {
	c := &madeUpCurve{shape: NewShape()}
	c.shape.Section("points")
	types := madeUpTypes[:len(madeUpTypes)-random.IntN(2)] // without arrays, the runs are long
	var list []string
	for i := range 4 + random.IntN(80) {
		f := madeUpField{madeUpType: types[random.IntN(len(types))], name: fmt.Sprint("f", i), size: random.IntN(10)}
		spelling := []string{`%s`, `["null",%s]`, `[%s,"null"]`}[random.IntN(3)]
		f.optional, f.isWanted = spelling != `%s`, random.IntN(3) == 0
		typ := fmt.Sprintf(spelling, strings.ReplaceAll(f.avro, "NAME", f.name))
		list = append(list, fmt.Sprintf(`{"name":%q,"type":%s}`, f.name, typ))
		c.shape.Expect("points", f.name, f.column, false)
		if f.isWanted {
			c.shape.Want("points", f.name, f.column)
		}
		c.fields = append(c.fields, f)
	}
	c.schema = avro.MustParse(`{"type":"record","name":"alert","fields":[{"name":"points","type":{"type":"array","items":
		{"type":"record","name":"point","fields":[` + strings.Join(list, ",") + `]}}}]}`)
	return c
}

// next returns an alert as the Avro library encodes it, and the wanted values, row after row.
func (c *madeUpCurve) next(t *testing.T, random *rand.Rand) (data []byte, want []value.Value) {
	var points []any
	for range 20 {
		if f := &c.fields[random.IntN(len(c.fields))]; random.IntN(3) == 0 {
			f.isNull, f.size = f.optional && random.IntN(2) == 0, random.IntN(10)
		}
		point := map[string]any{}
		for _, f := range c.fields {
			x, v := f.make(random, f.size)
			if f.isNull {
				x, v = nil, value.Null
			}
			point[f.name] = x
			if f.isWanted {
				want = append(want, v)
			}
		}
		points = append(points, point)
	}
	data, err := c.schema.Encode(map[string]any{"points": points})
	require.NoError(t, err)
	return data, want
}

// curveOutcome is all that comes of reading one alert.
type curveOutcome struct {
	values       []value.Value
	end          int
	err, typeErr string
}

func (c *madeUpCurve) read(program *node, data []byte) curveOutcome {
	r := newReader(data, c.shape.newRecord())
	r.read(program, nil)
	if r.err != nil {
		return curveOutcome{err: r.err.Error()}
	}
	o := curveOutcome{values: r.record.sections[1].values, end: r.pos}
	if r.typeErr != nil {
		o.typeErr = r.typeErr.Error()
	}
	return o
}

func pointRuns(program *node) []run { return program.parts.nodes[0].parts.nodes[0].parts.runs }

func TestLayoutsChangeNoValueAndNoError(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	learnt, errs := 0, map[string]bool{}
	for range 40 {
		c := newMadeUpCurve(random)
		fast, err := compile(c.schema, c.shape)
		require.NoError(t, err)
		plain, err := compile(c.schema, c.shape)
		require.NoError(t, err)
		for i := range pointRuns(plain) {
			pointRuns(plain)[i].plain = true
		}
		for range 3 {
			data, want := c.next(t, random)
			require.Equal(t, curveOutcome{values: want, end: len(data)}, c.read(fast, data))
			for range 30 {
				damaged := slices.Clone(data)
				damaged[random.IntN(len(data))] ^= 1 << random.IntN(8)
				if random.IntN(10) == 0 {
					damaged = damaged[:random.IntN(len(data))]
				}
				expected := c.read(plain, damaged)
				require.Equal(t, expected, c.read(fast, damaged))
				errs[expected.err] = true
			}
		}
		for _, u := range pointRuns(fast) {
			learnt += len(u.layouts)
		}
	}
	require.Greater(t, learnt, 200)
	require.Len(t, errs, 3) // none, corrupt and truncated
}

// A damaged bit must be noticed in every place, also in the tenth byte of a varint, where it is an overflow.
func TestLayoutCoversEveryBitThatMatters(t *testing.T) {
	fields := []node{
		{kind: kindLong, action: skipVarint},
		{kind: kindFloat, action: skipFixed, size: 4, optional: true},
		{kind: kindString, action: skipBytes},
		{kind: kindDouble, action: skipFixed, size: 8, optional: true},
	}
	var w window
	copy(w[:], append(binary.AppendVarint(nil, math.MinInt64), "\x02abcd\x28twenty bytes of text\x00"...))
	var l layout
	require.True(t, l.learn(fields, &w))
	for bit := range 8 * (l.size + 8) {
		damaged := w
		damaged[bit/8] ^= 1 << (bit % 8)
		r := newReader(damaged[:], nil)
		r.readFields(fields, nil)
		if l.fits(&damaged) {
			require.NoError(t, r.err, "bit %d", bit)
			require.Equal(t, l.size, r.pos, "bit %d", bit)
		}
	}
}
