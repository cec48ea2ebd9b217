package stateful

import "reflect"

// minBytesToCompact is the least state whose leftovers are worth freeing.
const minBytesToCompact = 256 << 10

// compactIfShrunk frees what is left of a job's state once most of it has gone, as when its windows have closed.
// Go's maps and slices keep the room that they once needed, and stateBytes does not count that.
// Nor does a file shrink, so state that is small again goes back into memory.
// It must not be called while an operator is running.
func (j *runningJob) compactIfShrunk() {
	size := j.stateBytes()
	j.peakBytes = max(j.peakBytes, size)
	if j.peakBytes < minBytesToCompact || size > j.peakBytes/4 {
		return
	}
	j.peakBytes = size
	if j.file != nil && size < j.runtime.opts.StateBytes/4 {
		j.unspill()
	}
	for _, n := range j.nodes {
		if op, ok := n.op.(statefulOperator); ok {
			compact(reflect.ValueOf(op).Elem())
		}
	}
}

// compact replaces the maps and slices in an operator's exported fields with copies that have no spare room.
func compact(v reflect.Value) {
	if !v.CanSet() || v.IsZero() {
		return
	}
	switch v.Kind() {
	case reflect.Map:
		smaller := reflect.MakeMapWithSize(v.Type(), v.Len())
		for key, value := range v.Seq2() {
			smaller.SetMapIndex(key, value)
		}
		v.Set(smaller)
	case reflect.Slice:
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		fallthrough
	case reflect.Array:
		for i := range v.Len() {
			compact(v.Index(i))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			compact(v.Field(i))
		}
	default:
	}
}
