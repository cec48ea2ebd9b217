package engine

import (
	"slices"

	"github.com/skysieve/skysieve/internal/data/catalog"
)

// partialReference is reference data of which some parts may be unreadable.
type partialReference interface {
	UnreadableParts() []*catalog.UnreadablePart
}

func unreadableParts(reference any) []*catalog.UnreadablePart {
	if partial, ok := reference.(partialReference); ok {
		return partial.UnreadableParts()
	}
	return nil
}

// usesOf returns the reference data, other than tables, that a filter reads through its functions, its columns and its payload.
func (e *Engine) usesOf(c *compiled) []string {
	forPayload := catalog.Needs{}
	if c.payload != nil {
		forPayload.AddNamed(e.stream, c.payload.Reads...)
	}
	return slices.Concat(c.plan.Uses, c.query.Reads().Uses(c.plan.Extended()), forPayload.Uses(e.stream))
}

// lacksReference returns why a filter cannot be answered with a batch's reference data, or nil.
// Without a watchlist that it reads, a filter would still give an answer, and that answer would be wrong.
func (e *Engine) lacksReference(c *compiled, reference any) error {
	for _, part := range unreadableParts(reference) {
		isVisible := part.Owner == "" || part.Owner == c.user
		isRead := c.query.Reads().Table(e.stream.Table(part.Table)) || slices.Contains(c.uses, part.Table)
		if !isVisible || !isRead {
			continue
		}
		ignores, known := c.ignores[part.Rows]
		if !known {
			ignores = part.Column != "" && c.plan.Ignores(part.Table, part.Column, part.Value)
			if c.ignores == nil {
				c.ignores = map[catalog.Rows]bool{}
			}
			c.ignores[part.Rows] = ignores
		}
		if !ignores {
			return part.Err
		}
	}
	return nil
}
