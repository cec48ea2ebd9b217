package archiveplan

import "github.com/skysieve/skysieve/internal/sql/tree"

// groupsByObject reports whether each of the SELECT's groups is the rows of one object. Those come one after another,
// so SQLite can finish each group as it passes, and need not keep one for every object in the archive.
func (c *cutter) groupsByObject() bool {
	if len(c.arm.GroupBy) != 1 || tree.KeepsRight(c.arm.From) {
		return false
	}
	key := c.unfolded(c.arm.GroupBy[0])
	t := c.storedColumn(key)
	if t == nil || t.Join.KeepsLeft() {
		return false
	}
	// Where objects have ids of several kinds, all those of another kind have the same value here, except in a table that leaves them out.
	table := t.Stored()
	hasOwnID := len(c.Stream.Identity.Object) == 1 || table.Main && table != c.Stream.Tables[0]
	return key.Column().Name == c.Stream.Identity.Object[0] && hasOwnID && table.Lookup == nil
}
