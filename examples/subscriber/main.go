// Command subscriber prints matches as NATS pushes them.
//
//	SKYSIEVE_TOKEN=... go run ./examples/subscriber 'skysieve.admin.>'
package main

import (
	"cmp"
	"fmt"
	"log"
	"os"

	"github.com/nats-io/nats.go"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("give a subject, such as skysieve.admin.bright")
	}
	conn, err := nats.Connect(cmp.Or(os.Getenv("SKYSIEVE_NATS_URL"), nats.DefaultURL), nats.Token(os.Getenv("SKYSIEVE_TOKEN")), nats.MaxReconnects(-1))
	if err != nil {
		log.Fatal(err)
	}
	_, err = conn.Subscribe(os.Args[1], func(m *nats.Msg) {
		// The API's results?after= takes this number, for catching up after a time offline.
		fmt.Printf("%s %s %s\n", m.Header.Get("Nats-Sequence"), m.Header.Get("skysieve-filter"), m.Data)
	})
	if err = cmp.Or(err, conn.Flush()); err != nil {
		log.Fatal(err)
	}
	log.Print("listening")
	select {}
}
