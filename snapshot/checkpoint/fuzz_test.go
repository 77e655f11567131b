package checkpoint_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"testing"

	"github.com/zeebo/xxh3"

	"example.com/freshet/internal/testrig"
	"example.com/freshet/snapshot/checkpoint"
)

// FuzzManifest gives the manifest a right checksum, so that what lies behind that
// check is reached. Nothing may panic, and what was claimed must be readable.
func FuzzManifest(f *testing.F) {
	w := newWorld(f, testrig.Redis(f), 2)
	w.run(3, w.start(0, 1))
	w.rebuild()
	key := w.client.Key("manifest")
	stored := must(w.client.Redis().HGetAll(ctx, key).Result())(f)
	f.Add(stored["root"])
	f.Add(`{"version":1,"history":["` + stored["token"] + `"],"generations":[null]}`)
	f.Fuzz(func(t *testing.T, root string) {
		stored["root"], stored["sum"] = root, fmt.Sprintf("%016x", xxh3.HashString(root))
		must(w.client.Redis().HSet(ctx, key, stored).Result())(t)
		if view, err := w.store.View(ctx, checkpoint.Live); err == nil {
			_ = view.LoadUser(ctx, newCounter(), "user7", partition)
			_ = view.Export(ctx, io.Discard, newEngine)
		}
		if _, err := w.tryStart(0, 1); err == nil {
			must(w.store.Generations(ctx))(t)
		}
	})
}

// FuzzImport also tries each file with its checksums put right. What is imported
// must be exportable.
func FuzzImport(f *testing.F) {
	w := newWorld(f, testrig.Redis(f), 2)
	w.click(3)
	w.start(0, 1).step()
	f.Add(w.export())
	f.Fuzz(func(t *testing.T, file []byte) {
		for _, file := range [][]byte{file, withChecksums(file)} {
			if id, err := w.store.Import(ctx, bytes.NewReader(file), "fuzz"); err == nil {
				wantError(t, must(w.store.View(ctx, id))(t).Export(ctx, io.Discard, newEngine), nil)
			}
		}
	})
}

func withChecksums(file []byte) []byte {
	const start, head, sum = 12, 17, 8
	file = bytes.Clone(file)
	for at := start; at+head <= len(file); at += sum {
		at += head + int(binary.LittleEndian.Uint32(file[at+head-4:]))
		if at+sum <= len(file) {
			binary.LittleEndian.PutUint64(file[at:], xxh3.Hash(file[:at]))
		}
	}
	return file
}
