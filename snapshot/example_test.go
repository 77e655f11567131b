package snapshot_test

import (
	"context"
	"fmt"
	"log"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"example.com/freshet/snapshot"
)

func ExampleReader() {
	// This stands in for the Redis that the worker writes to.
	server, err := miniredis.Run()
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()
	_ = server.Set("freshet:top:ada", `{"items":[{"id":"dune","score":0.083}],"updated":1798884000123}`)
	_ = server.Set("freshet:popular", `{"items":[{"id":"emma","score":0.2}],"updated":1798884000123}`)

	client := redis.NewClient(&redis.Options{Addr: server.Addr()})
	defer func() { _ = client.Close() }()
	reader := snapshot.NewReader(client, "freshet")
	for _, user := range []string{"ada", "newcomer"} {
		list, err := reader.Top(context.Background(), user)
		fmt.Println(user, list.Items, list.Fallback, err)
	}
	// Output:
	// ada [{dune 0.083}] false <nil>
	// newcomer [{emma 0.2}] true <nil>
}
