package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"time"
)

// These proportions and sizes are the defaults of Nexmark's generator.
const (
	// Each cycle of 50 events has one person, three auctions and 46 bids, in that order.
	cycle, auctionsInCycle = 50, 3
	firstID                = 1000
	activePeople           = 1000
	openAuctions           = 100
	channels               = 10_000
	// One person and one auction in hotEvery are far more popular than the others.
	hotEvery = 100
	// An event may name a person or an auction that is up to lookAhead ids in the future.
	lookAhead = 10
)

var (
	// The events begin shortly before midnight, so that the queries that group by day have two days.
	firstTime   = time.Date(2026, 3, 1, 23, 59, 0, 0, time.UTC)
	states      = []string{"AZ", "CA", "ID", "OR", "WA", "WY"}
	hotChannels = []string{"Google", "Facebook", "Baidu", "Apple"}
)

// generator makes the same events on every run. No two have the same time, and no two bids for an auction have the same price.
// So ranks have no ties, which two engines could break in different ways.
type generator struct {
	random  *rand.Rand
	letters string
	urls    []string // one for each channel
	offered map[offer]bool
}

type offer struct{ auction, price int }

// writeEvents writes the first count events to a file, as lines of JSON.
func writeEvents(path string, count int) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out, g := bufio.NewWriter(file), newGenerator()
	for n := range count {
		switch place := n % cycle; {
		case place == 0:
			g.person(out, n)
		case place <= auctionsInCycle:
			g.auction(out, n)
		default:
			g.bid(out, n)
		}
	}
	return errors.Join(out.Flush(), file.Close())
}

func newGenerator() *generator {
	g := &generator{random: rand.New(rand.NewPCG(1, 2)), offered: map[offer]bool{}}
	letters := make([]byte, 1<<20)
	for i := range letters {
		letters[i] = 'a' + byte(g.random.IntN(26))
	}
	g.letters = string(letters)
	for channel := range channels {
		url := fmt.Sprintf("https://www.example.org/%s/%s/%s/item.htm?query=1", g.text(3, 5), g.text(3, 5), g.text(3, 5))
		if channel >= len(hotChannels) && g.random.IntN(10) > 0 {
			url += fmt.Sprint("&channel_id=", g.random.Int32())
		}
		g.urls = append(g.urls, url)
	}
	return g
}

func (g *generator) person(out io.Writer, n int) {
	fmt.Fprintf(out, `{"event_type":0,"person":{"id":%d,"name":"%s %s","emailAddress":"%s@example.org","creditCard":"%016d","city":"%s","state":"%s",`+
		`"dateTime":"%s","extra":"%s"},"auction":null,"bid":null}`+"\n",
		firstID+newestPerson(n), g.text(4, 7), g.text(5, 8), g.text(3, 7), g.random.Int64N(1e16), g.text(4, 14), states[g.random.IntN(len(states))],
		timeOf(n), g.text(110, 170))
}

func (g *generator) auction(out io.Writer, n int) {
	seller := newestPerson(n) / hotEvery * hotEvery
	if g.random.IntN(4) == 0 {
		seller = g.recent(newestPerson(n), activePeople)
	}
	initial := g.price()
	expires := n + 1 + g.random.IntN(2*openAuctions*cycle/auctionsInCycle)
	fmt.Fprintf(out, `{"event_type":1,"person":null,"auction":{"id":%d,"itemName":"%s","description":"%s","initialBid":%d,"reserve":%d,`+
		`"dateTime":"%s","expires":"%s","seller":%d,"category":%d,"extra":"%s"},"bid":null}`+"\n",
		firstID+newestAuction(n), g.text(3, 20), g.text(3, 100), initial, initial+g.price(),
		timeOf(n), timeOf(expires), firstID+seller, 10+g.random.IntN(5), g.text(310, 470))
}

func (g *generator) bid(out io.Writer, n int) {
	o := offer{newestAuction(n) / hotEvery * hotEvery, g.price()}
	if g.random.IntN(2) == 0 {
		o.auction = g.recent(newestAuction(n), openAuctions)
	}
	for g.offered[o] {
		o.price++
	}
	g.offered[o] = true
	bidder := newestPerson(n)/hotEvery*hotEvery + 1
	if g.random.IntN(4) == 0 {
		bidder = g.recent(newestPerson(n), activePeople)
	}
	channel := g.random.IntN(len(hotChannels))
	name := hotChannels[channel]
	if g.random.IntN(2) == 0 {
		channel = g.random.IntN(channels)
		name = fmt.Sprint("channel-", channel)
	}
	fmt.Fprintf(out, `{"event_type":2,"person":null,"auction":null,"bid":{"auction":%d,"bidder":%d,"price":%d,"channel":"%s","url":"%s",`+
		`"dateTime":"%s","extra":"%s"}}`+"\n",
		firstID+o.auction, firstID+bidder, o.price, name, g.urls[channel], timeOf(n), g.text(54, 82))
}

func newestPerson(n int) int { return n / cycle }

func newestAuction(n int) int { return n/cycle*auctionsInCycle + min(n%cycle, auctionsInCycle) - 1 }

// timeOf returns the time of the n-th event. The events are a millisecond apart.
func timeOf(n int) string {
	return firstTime.Add(time.Duration(n) * time.Millisecond).Format("2006-01-02 15:04:05.000")
}

// recent returns one of the latest count ids, or one of the next few.
func (g *generator) recent(newest, count int) int {
	oldest := max(newest+1-count, 0)
	return oldest + g.random.IntN(newest+1+lookAhead-oldest)
}

// price returns a price in cents, whose logarithm is uniform between one dollar and a million.
func (g *generator) price() int { return int(math.Round(100 * math.Pow(10, 6*g.random.Float64()))) }

// text returns at least shortest letters, and fewer than limit.
func (g *generator) text(shortest, limit int) string {
	start := g.random.IntN(len(g.letters) - limit)
	return g.letters[start : start+shortest+g.random.IntN(limit-shortest)]
}
