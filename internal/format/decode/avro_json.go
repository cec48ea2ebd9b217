package decode

import "github.com/skysieve/skysieve/internal/data/value"

// appendJSON reads an Avro value and appends it as plain JSON, with no tags on unions.
// If the value is optional, the caller must have read its tag with isPresent.
func (r *reader) appendJSON(dst []byte, n *node) []byte {
	if n.parts == nil {
		return r.appendScalar(dst, n)
	}
	children := n.parts.nodes
	defer func() { r.depth-- }()
	if !r.enter(len(children)) {
		return dst
	}
	start := len(dst) + 1 // just after the opening bracket
	// member appends the next part of the value, with its name if it has one.
	member := func(name *string, child *node) {
		if len(dst) > start {
			dst = append(dst, ',')
		}
		if name != nil {
			dst = value.AppendJSONString(dst, *name)
			dst = append(dst, ':')
		}
		switch {
		case len(dst) > MaxBytes:
			r.fail(errCorrupt)
		case r.isPresent(child):
			dst = r.appendJSON(dst, child)
		default:
			dst = append(dst, "null"...)
		}
	}
	switch n.kind {
	case kindRecord:
		dst = append(dst, '{')
		for i := range children {
			member(&children[i].name, &children[i])
		}
		return append(dst, '}')
	case kindMap:
		dst = append(dst, '{')
		r.forEachItem(func() {
			key := string(r.take(r.long()))
			member(&key, &children[0])
		})
		return append(dst, '}')
	case kindArray:
		dst = append(dst, '[')
		r.forEachItem(func() { member(nil, &children[0]) })
		return append(dst, ']')
	default: // a union
		if i := r.readIndex(len(children)); i >= 0 {
			member(nil, &children[i])
		}
		return dst
	}
}

// appendScalar is appendJSON for a value that has no parts.
func (r *reader) appendScalar(dst []byte, n *node) []byte {
	v := r.readScalar(n, value.Text)
	typ := value.Any
	switch {
	case n.kind == kindBoolean:
		typ = value.Boolean
	case n.kind == kindFloat:
		typ = value.Float
	case n.scale >= 0:
		typ = value.JSON // a decimal's digits are a JSON number
	}
	return value.AppendJSON(dst, v, typ)
}
