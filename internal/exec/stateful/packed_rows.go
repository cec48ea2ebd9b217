package stateful

import "github.com/skysieve/skysieve/internal/data/value"

// packBytes is the size at which a pack is full.
const packBytes = 16 << 10

// packedRows holds rows under keys, as plain bytes in the order in which they came. Adding a row only appends to those bytes,
// and leaves the garbage collector nothing to follow. The rows of a key can be read only by taking them all out.
//
// It may spill, for which its fields are exported, but is never part of a checkpoint.
type packedRows struct {
	// Packs has the packs by name. As in a sortedState, that is the key followed by a number. New rows go into pack zero.
	Packs keyedState[pack]

	// name is a buffer for the name of a pack.
	name []byte
}

// pack has some rows of one key.
type pack struct {
	// Rows has four encoded values for each row: its time, its clock, its id and its data.
	Rows []byte
	// Full, in pack zero, counts the key's other packs. They are numbered from one, the oldest first.
	Full uint64
}

// packedRowValues is the number of values that a row has in a pack.
const packedRowValues = 4

// packedBytes estimates the memory of some bytes of a pack, with the room that appending leaves after them.
func packedBytes(length int) int { return length + length/4 }

func (p *packedRows) bytes() int { return p.Packs.bytes() }

func (p *packedRows) pack(key string, number uint64) *keyedEntry[pack] {
	p.name = appendPageName(p.name[:0], key, number)
	return p.Packs.lookUp(p.name)
}

// add appends a row to those of a key. It keeps what storeRow does.
func (p *packedRows) add(key string, r *row) {
	newest := p.pack(key, 0)
	if newest == nil {
		newest = p.Packs.insert(pageName(key, 0), 0, 0)
	}
	rows := newest.Value.Rows
	p.Packs.addBytes(newest, -packedBytes(len(rows)))
	if len(rows) >= packBytes {
		newest.Value.Full++
		full := p.Packs.insert(pageName(key, newest.Value.Full), 0, 0)
		full.Value.Rows = append(full.Value.Rows, rows...) // which leaves no spare room
		p.Packs.addBytes(full, len(rows))
		rows = rows[:0]
	}
	const headerBytes = 2*numberBytes + 2*textHeaderBytes
	if size := len(rows) + headerBytes + len(r.id) + len(r.data); size > cap(rows) {
		rows = append(make([]byte, 0, size+len(rows)), rows...)
	}
	for _, v := range [packedRowValues]value.Value{value.Int(r.time), value.Int(r.clock), value.String(r.id), value.String(r.data)} {
		rows = value.Encode(rows, v)
	}
	newest.Value.Rows = rows
	p.Packs.addBytes(newest, packedBytes(len(rows)))
}

// take removes the rows of a key, and gives each to use, in the order in which they came. It may settle the node.
func (p *packedRows) take(n *node, key string, use func(*row)) {
	newest := p.pack(key, 0)
	if newest == nil {
		return
	}
	for number := range newest.Value.Full {
		p.takePack(pageName(key, number+1), use)
		n.settle()
	}
	p.takePack(pageName(key, 0), use)
}

func (p *packedRows) takePack(name string, use func(*row)) {
	values := value.Decode(nil, string(p.Packs.get(name).Value.Rows))
	p.Packs.remove(name)
	var r row
	for v := values; len(v) > 0; v = v[packedRowValues:] {
		r.time, r.clock, r.id, r.data = v[0].Int(), v[1].Int(), v[2].Text(), v[3].Text()
		use(&r)
	}
}
