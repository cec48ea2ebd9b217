package encode

import (
	"cmp"
	"errors"
	"strconv"
	"strings"

	"github.com/skysieve/skysieve/internal/data/catalog"
	"github.com/skysieve/skysieve/internal/data/value"
)

// CSVOptions are the options of Flink's csv format that affect writing.
type CSVOptions struct {
	// Delimiter is a comma if it is zero.
	Delimiter rune
	// Null is written for NULL.
	Null string
}

// CSV encodes a row as RFC 4180 describes. A nested value is JSON text, and bytes are in base64.
// A text is quoted if it could be taken for NULL or for a comment, or if it begins or ends with a space.
func CSV(columns []catalog.Column, opts CSVOptions) Record {
	w := &csvWriter{columns: columns, delimiter: string(cmp.Or(opts.Delimiter, ',')), null: opts.Null}
	w.special = w.delimiter + "\"\r\n"
	w.quotesIntegers = strings.ContainsAny(w.delimiter+w.null, "-0123456789")
	for b := byte('!'); b <= '~'; b++ {
		w.isPlain[b] = !strings.ContainsRune(w.special, rune(b))
	}
	w.isPlain[' '] = w.delimiter != " "
	return w.appendRow
}

type csvWriter struct {
	columns         []catalog.Column
	delimiter, null string
	// special has the characters for which a field is quoted. isPlain marks the printable bytes of ASCII that are not among them.
	special string
	isPlain [256]bool
	// quotesIntegers is set if an integer might contain the delimiter, or be taken for NULL.
	quotesIntegers bool
}

func (w *csvWriter) appendRow(dst []byte, row []value.Value) ([]byte, error) {
	for i := range w.columns {
		if i > 0 {
			dst = append(dst, w.delimiter...)
		}
		c, v := &w.columns[i], row[i]
		switch {
		case v.Kind() == value.KindInt && c.Type == value.Integer && !w.quotesIntegers:
			dst = strconv.AppendInt(dst, v.Int(), 10)
		case v.Kind() == value.KindText && !c.Zoned && isFit(c.Type, v) && w.isAllPlain(v.Text()):
			dst = w.appendField(dst, v.Text(), false)
		default:
			text, err := csvText(c, v)
			switch {
			case errors.Is(err, errNull):
				dst = append(dst, w.null...)
			case err != nil:
				return nil, err
			default:
				dst = w.appendField(dst, text, strings.ContainsAny(text, w.special))
			}
		}
	}
	return dst, nil
}

func (w *csvWriter) isAllPlain(text string) bool {
	for _, b := range []byte(text) {
		if !w.isPlain[b] {
			return false
		}
	}
	return true
}

func (w *csvWriter) appendField(dst []byte, text string, hasSpecial bool) []byte {
	if hasSpecial || text == "" || text == w.null || text[0] == '#' || len(strings.TrimSpace(text)) < len(text) {
		return append(dst, `"`+strings.ReplaceAll(text, `"`, `""`)+`"`...)
	}
	return append(dst, text...)
}

var errNull = errors.New("the value is NULL")

// csvText returns the text of a field, or errNull.
func csvText(c *catalog.Column, v value.Value) (string, error) {
	v, err := Fit(c, v)
	t := c.FullType()
	switch {
	case err != nil:
		return "", err
	case v.IsNull():
		return "", errNull
	case isNested(t):
		text, err := JSONOptions{}.appendNested(nil, t, v)
		return string(text), inColumn(c.Name, err)
	case t.Base == value.Timestamp:
		return timestampText(t, v, false), nil
	}
	return validText(t, v), nil
}
