package decode

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/skysieve/skysieve/internal/data/value"
)

// This file has a plain and slow reader of JSON, which the real one must agree with. It leaves all parsing to libraries.

var stringOrNaN = regexp.MustCompile(`(?s)"(?:[^"\\]|\\.)*"?|-?Infinity|NaN`)

// decodePlainly is decodeJSON, for a message that is not nested too deeply.
func (d *Decoder) decodePlainly(message []byte, out *collector) error {
	text := stringOrNaN.ReplaceAllFunc(bytes.TrimLeft(message, " \t\r\n\ufeff"), func(found []byte) []byte {
		if found[0] == '"' {
			return found
		}
		return []byte("null")
	})
	if err := json.Unmarshal(text, new(json.RawMessage)); err != nil {
		return fmt.Errorf("not JSON: %w", err)
	}
	objects := []gjson.Result{gjson.ParseBytes(text)}
	if objects[0].IsArray() {
		objects = objects[0].Array()
	}
	for _, object := range objects {
		if !object.IsObject() {
			out.add(nil, fmt.Errorf("expected a JSON object, found %.40s", object.Raw))
			continue
		}
		if inner := object.Get(d.opts.Envelope); inner.IsObject() {
			object = inner
		}
		d.record.reset()
		out.add(d.record, d.readPlainly(object, d.shape.root))
	}
	return nil
}

func (d *Decoder) readPlainly(v gjson.Result, at *pathNode) (err error) {
	var row []value.Value
	if v.IsObject() && at.section >= 0 {
		row, _ = d.record.addRow(at.section)
	}
	if v.Type != gjson.JSON {
		return nil
	}
	v.ForEach(func(key, item gjson.Result) bool {
		name := strings.ToLower(key.Str)
		switch f := at.fields[name]; {
		case v.IsArray():
			err = d.readPlainly(item, at)
		case item.Type == gjson.Null:
		case f != nil:
			var converted value.Value
			converted, err = f.convert(key.Str, plainValue(item, f.typ))
			if f.slot >= 0 {
				row[f.slot] = converted
			}
		case at.children[name] != nil:
			err = d.readPlainly(item, at.children[name])
		}
		return err == nil
	})
	return err
}

func plainValue(v gjson.Result, want value.Type) value.Value {
	switch {
	case v.Type == gjson.JSON || want == value.JSON:
		var compact bytes.Buffer
		_ = json.Compact(&compact, []byte(v.Raw)) // the whole message is valid
		return value.String(compact.String())
	case v.Type == gjson.String && want == value.Bytes:
		if data, err := base64.StdEncoding.DecodeString(v.Str); err == nil {
			return value.Blob(string(data))
		}
		return value.Blob(v.Str)
	case v.Type == gjson.String:
		return value.String(v.Str)
	case want == value.Text, want == value.Decimal && v.Type == gjson.Number:
		return value.String(v.Raw)
	case v.Type != gjson.Number:
		return value.Bool(v.Type == gjson.True)
	case want != value.Float && want != value.Double:
		if i, err := strconv.ParseInt(v.Raw, 10, 64); err == nil {
			return value.Int(i)
		}
	}
	return value.Real(v.Num)
}
