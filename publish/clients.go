package publish

import (
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/skysieve/skysieve/internal/infra/kafka"
)

// topicsPerClient bounds the topics that one client writes.
//
// When a client first writes to a topic, it copies its table of topics, and asks Kafka about all of them again.
// With one client for ten thousand filters, each filter's first result would hold up the stream for a tenth of a second.
const topicsPerClient = 500

// clients deals topics out to Kafka clients, in the order in which they are first written.
// A topic stays with its client, which keeps its records in order.
type clients struct {
	cluster *kafka.Cluster
	all     []*kgo.Client
	byTopic map[string]*kgo.Client
}

// of returns the client that writes a topic.
func (c *clients) of(topic string) (*kgo.Client, error) {
	if client := c.byTopic[topic]; client != nil {
		return client, nil
	}
	if len(c.byTopic) == len(c.all)*topicsPerClient {
		client, err := c.cluster.Client(kafka.ProducerOptions()...)
		if err != nil {
			return nil, err
		}
		c.all = append(c.all, client)
	}
	newest := c.all[len(c.all)-1]
	c.byTopic[topic] = newest
	return newest, nil
}

// close closes all clients. New ones are made as they are needed.
func (c *clients) close() {
	for _, client := range c.all {
		client.Close()
	}
	c.all = nil
	clear(c.byTopic)
}
