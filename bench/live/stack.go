package live

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"math"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/skysieve/skysieve/bench/replay"
	"github.com/skysieve/skysieve/config"
	"github.com/skysieve/skysieve/internal/infra/client"
	"github.com/skysieve/skysieve/internal/infra/embedded"
	"github.com/skysieve/skysieve/internal/infra/kafka"
	"github.com/skysieve/skysieve/internal/infra/wire"
)

// stack is Apache Kafka, NATS and the server, with a subscriber to every filter.
type stack struct {
	*Rig
	env        []string
	url        string // the server's
	token      string
	natsURL    string
	broker     *process
	nats       *process // nil if NATS is inside this process
	server     *process
	producer   *kgo.Client
	api        *client.Client
	subscriber *subscriber
	filters    int
	topics     int
	sent       int
	closers    []func()
	fail       context.CancelCauseFunc
}

func (s *stack) close() {
	for _, release := range slices.Backward(s.closers) {
		release()
	}
}

// stackOptions say how a stack differs from the usual one.
type stackOptions struct {
	// broker has properties of Kafka, and settings has variables of skysieve.
	broker, settings []string
	// natsServer is the path of the program nats-server. Without it, NATS runs inside this process.
	natsServer string
}

func (r *Rig) startStack(ctx context.Context) (*stack, error) {
	return r.startStackWith(ctx, stackOptions{})
}

func (r *Rig) startStackWith(ctx context.Context, opts stackOptions) (_ *stack, err error) {
	ports, err := freePorts(4)
	if err != nil {
		return nil, err
	}
	cfg := &config.Config{
		KafkaBrokers: []string{"127.0.0.1:" + ports[0]},
		NATSURL:      "nats://127.0.0.1:" + ports[2],
		URL:          "http://127.0.0.1:" + ports[3],
		Token:        rand.Text(),
	}
	env := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "SKYSIEVE_") })
	env = append(env,
		"SKYSIEVE_KAFKA_BROKERS="+cfg.KafkaBrokers[0], "SKYSIEVE_NATS_URL="+cfg.NATSURL, "SKYSIEVE_URL="+cfg.URL, "SKYSIEVE_TOKEN="+cfg.Token,
		"SKYSIEVE_NATS_SECRET="+rand.Text(), "SKYSIEVE_DATA_DIR="+r.scratch, "SKYSIEVE_REQUEST_RATE=0")
	env = append(env, opts.settings...)
	s := &stack{Rig: r, api: client.New(cfg), env: env, url: cfg.URL, token: cfg.Token, natsURL: cfg.NATSURL}
	defer func() {
		if err != nil {
			s.close()
		}
	}()
	if err := s.startKafka(ctx, ports[0], ports[1], opts.broker); err != nil {
		return nil, err
	}
	if err := s.startNATS(ctx, ports[2], opts.natsServer); err != nil {
		return nil, err
	}
	if s.server, err = r.start(s.env, r.binary(), "server"); err != nil {
		return nil, err
	}
	s.closers = append(s.closers, func() { s.server.stop(syscall.SIGTERM) })
	if err := s.server.await(ctx, "the server", func() bool { _, err := get(ctx, cfg.URL+"/readyz"); return err == nil }); err != nil {
		return nil, err
	}
	if s.subscriber, err = subscribe(cfg); err != nil {
		return nil, err
	}
	s.closers = append(s.closers, s.subscriber.conn.Close)
	return s, nil
}

func (s *stack) startKafka(ctx context.Context, port, controller string, properties []string) (err error) {
	// The heap and collector are those of Kafka's own start script.
	env := append(slices.Clone(s.env), "KAFKA_JVM_PERFORMANCE_OPTS=-Xms1G -Xmx1G -XX:+UseG1GC -XX:MaxGCPauseMillis=20 -XX:InitiatingHeapOccupancyPercent=35")
	args := append([]string{"run", filepath.Join(s.scratch, "kafka"), port, controller}, properties...)
	if s.broker, err = s.start(env, "../scripts/kafka", args...); err != nil {
		return err
	}
	s.closers = append(s.closers, func() { s.broker.stop(syscall.SIGKILL) })
	// Rubin's producer uses snappy too.
	s.producer, err = kgo.NewClient(kgo.SeedBrokers("127.0.0.1:"+port), kgo.ProducerBatchCompression(kgo.SnappyCompression()),
		kgo.ProducerLinger(0), kgo.MaxBufferedBytes(64<<20), kgo.RecordPartitioner(kgo.RoundRobinPartitioner()))
	if err != nil {
		return err
	}
	s.closers = append(s.closers, s.producer.Close)
	return s.broker.await(ctx, "Kafka", func() bool { return s.producer.Ping(ctx) == nil })
}

func (s *stack) startNATS(ctx context.Context, port, program string) error {
	accounts, err := s.command(ctx, s.token, "nats-config")
	if err != nil {
		return err
	}
	dir := filepath.Join(s.scratch, "nats")
	if program == "" {
		stop, err := embedded.StartNATS(s.natsURL, dir, string(accounts), slog.New(slog.DiscardHandler))
		if err == nil {
			s.closers = append(s.closers, stop)
		}
		return err
	}
	if err := os.WriteFile(dir+".conf", accounts, 0o600); err != nil {
		return err
	}
	if s.nats, err = s.start(s.env, program, "--config", dir+".conf", "--store_dir", dir, "--addr", "127.0.0.1", "--port", port); err != nil {
		return err
	}
	s.closers = append(s.closers, func() { s.nats.stop(syscall.SIGKILL) })
	return s.nats.await(ctx, "NATS", func() bool {
		log, _ := os.ReadFile(s.nats.log)
		return bytes.Contains(log, []byte("Server is ready"))
	})
}

// command runs one of skysieve's commands with a user's token, and returns its output.
func (s *stack) command(ctx context.Context, token string, args ...string) ([]byte, error) {
	var problems strings.Builder
	cmd := exec.CommandContext(ctx, s.binary(), args...)
	cmd.Env, cmd.Stderr = append(slices.Clone(s.env), "SKYSIEVE_TOKEN="+token), &problems
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("skysieve %s: %w\n%s", args[0], err, &problems)
	}
	return out, nil
}

// storeFilters saves further filters of the workload, until count of them are stored.
func (s *stack) storeFilters(ctx context.Context, count int) error {
	var topics []string
	for i := s.filters; i < count; i++ {
		topics = append(topics, fmt.Sprint("skysieve.admin.f", i))
	}
	for some := range slices.Chunk(topics, 1000) { // Kafka is far slower at making them one by one
		if err := s.createTopics(ctx, kafka.TopicSettings{Large: true}, some...); err != nil {
			return err
		}
	}
	saves, ctx := errgroup.WithContext(ctx)
	saves.SetLimit(32)
	for ; s.filters < count; s.filters++ {
		f := wire.NewFilter{Name: fmt.Sprint("f", s.filters), Query: s.set.Filters[s.filters].Ours}
		saves.Go(func() error { return s.api.Call(ctx, http.MethodPost, client.Path("filters"), f, &wire.Filter{}) })
	}
	return saves.Wait()
}

// createTopics creates topics and waits until the broker serves them, which may be long after it has accepted the request.
func (s *stack) createTopics(ctx context.Context, settings kafka.TopicSettings, topics ...string) error {
	if err := kafka.EnsureTopics(ctx, s.producer, settings, topics...); err != nil {
		return err
	}
	return s.broker.await(ctx, "new topics", func() bool {
		ends, err := kadm.NewClient(s.producer).ListEndOffsets(ctx, topics...)
		return err == nil && ends.Error() == nil && len(ends) == len(topics)
	})
}

// newTopic creates an input topic, which is named like that of a night of ZTF's public survey.
// It accepts and keeps records stamped with replay.Clock, whatever today's date is.
func (s *stack) newTopic(ctx context.Context) (string, error) {
	s.topics++
	topic := "ztf_" + replay.Clock.AddDate(0, 0, s.topics).Format("20060102") + "_programid1"
	return topic, s.createTopics(ctx, kafka.TopicSettings{Partitions: 4, Large: true, Configs: map[string]string{
		"retention.ms": "-1", "message.timestamp.after.max.ms": fmt.Sprint(math.MaxInt64),
	}}, topic)
}

// next returns the number of the next packet. No number is used twice, so no two packets have the same alert id.
func (s *stack) next() int {
	s.sent++
	return s.sent - 1
}

// send produces the n-th packet.
func (s *stack) send(ctx context.Context, topic string, n int) {
	s.sendPacket(ctx, topic, s.set.Alerts.Packet(n))
}

func (s *stack) sendPacket(ctx context.Context, topic string, packet []byte) {
	s.producer.Produce(ctx, &kgo.Record{Topic: topic, Value: packet, Timestamp: replay.Clock}, func(_ *kgo.Record, err error) {
		if err != nil {
			s.fail(fmt.Errorf("send a packet: %w", err))
		}
	})
}
