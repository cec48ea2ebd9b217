package batcher

import "github.com/skysieve/skysieve/internal/data/batch"

// addStored appends the alert of a message that needs no decoding.
func (b *Batcher) addStored(m batch.Message) {
	alert := m.Stored.Alert()
	alert.Stored = true
	alert.Origin = m.Origin
	alert.Clock = m.Time
	if alert.Clock.IsZero() {
		alert.Clock = alert.Time
	}
	for _, l := range b.loaders {
		b.rows += l.out.Load(m.Stored)
	}
	if id := b.stream.Identity; id != nil && id.RA != "" {
		main := b.loaders[0]
		row, _ := main.out.Rows(len(b.batch.Alerts), "")
		alert.Position = position(main.out.Columns[b.identity.ra].At(row), main.out.Columns[b.identity.dec].At(row))
	}
	b.batch.Alerts = append(b.batch.Alerts, alert)
}
