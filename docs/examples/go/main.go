// This program prints a user's recommendations, or what is popular if they have none.
//
//	go run ./docs/examples/go ada
package main

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"os"

	"github.com/redis/go-redis/v9"

	"example.com/freshet/snapshot"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("name one user")
	}
	options, err := redis.ParseURL(cmp.Or(os.Getenv("FRESHET_REDIS"), "redis://127.0.0.1:6379"))
	if err != nil {
		log.Fatal(err)
	}
	reader := snapshot.NewReader(redis.NewClient(options), "freshet")

	list, err := reader.Top(context.Background(), os.Args[1]) // falls back to freshet:popular
	if err != nil {
		log.Fatal(err)
	}
	for _, item := range list.Items {
		fmt.Println(item.ID)
	}
}
