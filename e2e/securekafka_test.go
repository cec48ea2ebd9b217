package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The cases take turns on one broker, as Apache Kafka is slow to start.
func TestKafkaWithTLSAndSASL(t *testing.T) {
	t.Parallel()
	k := newSecureKafka(t)
	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
		t.Run("up only reads a survey's cluster with "+mechanism, func(t *testing.T) { upReadsOutside(t, k, mechanism) })
	}
	t.Run("as our own cluster", func(t *testing.T) {
		s := newStackOn(t, k.address, k.login("KAFKA", "PLAIN", "owner"))
		in, ann := k.view(s, s.id).newInput("ztf", "night", 1), s.addUser("ann")
		sub, alerts := ann.connect().subscribe(ann.addFilter("all", "ztf", allZTF)), night(t, "ztf", 2)
		in.process(alerts...)
		assert.Equal(t, []string{idRow(alerts[0])}, values(sub.before(alerts[1])))
	})
	t.Run("mistakes are named", func(t *testing.T) {
		s, stranger := newStackOn(t, k.address, k.login("KAFKA", "PLAIN", "owner")), newAuthority(t)
		s.with(k.login("INPUT", "SCRAM-SHA-512", "reader")).with(env{"INPUT_GROUP": assignedGroup}).requireNamed(
			mistake{"KAFKA_SASL_PASSWORD", env{"KAFKA_SASL_PASSWORD": wrongSecret}},
			mistake{"INPUT_SASL_PASSWORD", env{"INPUT_SASL_PASSWORD": wrongSecret}},
			mistake{"INPUT_SASL_MECHANISM", env{"INPUT_SASL_MECHANISM": "", "INPUT_SASL_USER": "", "INPUT_SASL_PASSWORD": ""}},
			mistake{"INPUT_TLS", env{"INPUT_TLS_CA_FILE": "", "INPUT_TLS_CERT_FILE": "", "INPUT_TLS_KEY_FILE": ""}},
			mistake{"INPUT_TLS_CA_FILE", env{"INPUT_TLS_CA_FILE": ""}},
			mistake{"INPUT_TLS_CERT_FILE", env{"INPUT_TLS_CERT_FILE": stranger.certFile, "INPUT_TLS_KEY_FILE": stranger.keyFile}},
			mistake{"INPUT_TLS_KEY_FILE", env{"INPUT_TLS_KEY_FILE": stranger.keyFile}},
			mistake{"INPUT_GROUP", env{"INPUT_GROUP": "unassigned"}},
			mistake{"INPUT_BROKERS", env{"INPUT_BROKERS": deadAddress(t)}},
		)
	})
}

func upReadsOutside(t *testing.T, k *secureKafka, mechanism string) {
	s := planStack(t, k.login("INPUT", mechanism, "reader"))
	group := assignedGroup + "-" + s.id
	s.cli = s.with(env{"INPUT_GROUP": group, "ZTF_TOPICS": "^" + s.topic("ztf", "")})
	up := s.up()
	in, ann, alerts := k.view(s, group).newInput("ztf", "night", 1), s.addUser("ann"), night(t, "ztf", 3)
	output := ann.addFilter("all", "ztf", allZTF)
	live := ann.start("sql", "--stream", "ztf", "--sql", allZTF, "--from-start")
	in.process(alerts...)
	assert.Equal(t, each(alerts, idRow), values(s.awaitResults(output, len(alerts))))
	live.await(alertID(alerts[2]), 1)

	topics, err := in.admin.ListTopics(s.deadline())
	require.NoError(t, err)
	for topic := range topics {
		assert.Regexp(t, "^ztf_", topic)
	}
	groups, err := in.admin.DescribeGroups(s.deadline(), in.group())
	require.NoError(t, err)
	require.Len(t, groups[in.group()].Members, 1)
	assert.Regexp(t, fmt.Sprintf("^skysieve-.+-%d$", up.cmd.Process.Pid), groups[in.group()].Members[0].ClientID)
	// The broker would refuse a write, so an attempt shows only in the log.
	assert.NotContains(t, up.stderr.String(), "AUTHORIZATION_FAILED")
	assert.NotContains(t, up.stderr.String(), kafkaPassword)
}

func TestUpRefusesWhatItsServersLack(t *testing.T) {
	t.Parallel()
	c := newCLI(t)
	assert.Contains(t, c.with(env{"KAFKA_TLS": "true"}).fails(1, "up"), "SKYSIEVE_INPUT_BROKERS")
	assert.Contains(t, c.with(newAuthority(t).settings("NATS")).fails(1, "up"), "stand-alone NATS")
	assert.Contains(t, c.with(env{"INPUT_BROKERS": deadAddress(t)}).fails(2, "up", "--demo"), "SKYSIEVE_INPUT_BROKERS")
}
