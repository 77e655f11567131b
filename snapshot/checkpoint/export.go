package checkpoint

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/zeebo/xxh3"

	"example.com/freshet/online"
)

const exportMagic = "FRESHET\n"

// The types of frame in an export.
const (
	headerFrame  = 'H'
	catalogFrame = 'C'
	itemFrame    = 'I'
	userFrame    = 'U'
	endFrame     = 'E'
)

// frame comes before its data, which is followed by a checksum of the file so far.
type frame struct {
	Type                              byte
	Home, FirstShard, LastShard, Size uint32
}

type exportHeader struct {
	Settings map[string]string `json:"settings"`
	Routing  Routing           `json:"routing"`
	ResumeAt int64             `json:"resume_at,omitempty"`
	Counts   online.Counts     `json:"counts"`
	Users    int               `json:"users"`
	Items    int               `json:"items"`
	Homes    map[int]Home      `json:"homes"`
}

var frameTypes = map[online.ChunkKind]byte{online.CatalogChunk: catalogFrame, online.ItemChunk: itemFrame, online.UserChunk: userFrame}

// Export streams the checkpoint, with the catalogue, as one file. Chains that
// may still hold forgotten users pass through a new engine, a home at a time.
func (v *View) Export(ctx context.Context, to io.Writer, newEngine NewEngine) error {
	chunks, err := v.locate(ctx, v.viewed.Current.allHomes())
	if err != nil {
		return v.store.unlessMoved(ctx, v.manifest, err)
	}
	data, err := json.Marshal(exportHeader{v.Settings, v.Routing, v.ResumeAt, v.Counts, v.Users, v.Items, v.Homes})
	if err != nil {
		return fmt.Errorf("encode the export's header: %w", err)
	}
	sum, buffered := xxh3.New(), bufio.NewWriter(to)
	out := io.MultiWriter(sum, buffered)
	// A bufio.Writer keeps its first error, so checking each frame's end is enough.
	write := func(f frame, data []byte) error {
		f.Size = uint32(len(data))
		_ = binary.Write(out, binary.LittleEndian, f)
		_, _ = out.Write(data)
		return binary.Write(out, binary.LittleEndian, sum.Sum64())
	}
	_, _ = out.Write(binary.LittleEndian.AppendUint32([]byte(exportMagic), formatVersion))
	if err := write(frame{Type: headerFrame}, data); err != nil {
		return err
	}
	emit := func(c online.Chunk) error {
		return write(frame{Type: frameTypes[c.Kind], Home: uint32(c.Home), FirstShard: uint32(c.FirstShard), LastShard: uint32(c.LastShard)}, c.Data)
	}
	scrub := v.manifest.mayHoldForgotten(v.viewed)
	for _, c := range chunks {
		if scrub && c.span.kind == online.UserChunk {
			continue
		}
		if data, err = v.store.fetch(ctx, c, data); err != nil {
			return v.store.unlessMoved(ctx, v.manifest, err)
		}
		if err := emit(online.Chunk{Kind: c.span.kind, Home: c.span.home, FirstShard: c.FirstShard, LastShard: c.LastShard, Data: data}); err != nil {
			return err
		}
	}
	if scrub {
		if err := v.store.rewriteHomes(ctx, newEngine, v.manifest, v.viewed, emit); err != nil {
			return v.store.unlessMoved(ctx, v.manifest, err)
		}
	}
	_ = write(frame{Type: endFrame}, nil)
	return buffered.Flush()
}

// Import stores an exported file as a new generation, like Save, and returns its
// id. source names the file for people. A damaged file stores nothing.
func (s *Store) Import(ctx context.Context, from io.Reader, source string) (int, error) {
	r := &exportReader{sum: xxh3.New()}
	r.in = io.TeeReader(bufio.NewReader(from), r.sum)
	h, err := r.header()
	if err != nil {
		return 0, err
	}
	rebuild := Rebuild{
		Source: source, Settings: h.Settings, Routing: h.Routing, ResumeAt: h.ResumeAt,
		Progress: Progress{Homes: h.Homes, Counts: h.Counts, Users: h.Users, Items: h.Items},
	}
	// Its catalogue may come from another namespace and forget anyone.
	return s.save(ctx, rebuild, true, r.chunks)
}

type exportReader struct {
	in     io.Reader
	sum    *xxh3.Hasher
	frames int
	data   bytes.Buffer
}

func (r *exportReader) header() (h exportHeader, err error) {
	var start struct {
		Magic   [len(exportMagic)]byte
		Version uint32
	}
	if err := binary.Read(r.in, binary.LittleEndian, &start); err != nil {
		return h, r.damaged(err)
	}
	if string(start.Magic[:]) != exportMagic {
		return h, errors.New("not a file written by `freshet snapshot export`")
	}
	if start.Version > formatVersion {
		return h, fmt.Errorf("the export has format %d, %w", start.Version, ErrFutureFormat)
	}
	f, err := r.next()
	if err != nil {
		return h, err
	}
	if f.Type != headerFrame || json.Unmarshal(r.data.Bytes(), &h) != nil {
		return h, r.damaged(errors.New("no header"))
	}
	return h, nil
}

func (r *exportReader) chunks(emit func(online.Chunk) error) error {
	for {
		f, err := r.next()
		if err != nil || f.Type == endFrame {
			return err
		}
		err = r.damaged(errors.New("unknown type"))
		for kind, frameType := range frameTypes {
			if f.Type == frameType {
				err = emit(online.Chunk{Kind: kind, Home: int(f.Home), FirstShard: int(f.FirstShard), LastShard: int(f.LastShard), Data: r.data.Bytes()})
			}
		}
		if err != nil {
			return err
		}
	}
}

// next reads a frame into r.data, which grows only as bytes really arrive.
func (r *exportReader) next() (f frame, err error) {
	r.frames++
	if err := binary.Read(r.in, binary.LittleEndian, &f); err != nil {
		return f, r.damaged(err)
	}
	if f.Size > maxChunkSize {
		return f, r.damaged(errors.New("impossible size"))
	}
	r.data.Reset()
	if _, err := io.CopyN(&r.data, r.in, int64(f.Size)); err != nil {
		return f, r.damaged(err)
	}
	want, got := r.sum.Sum64(), uint64(0)
	if err := binary.Read(r.in, binary.LittleEndian, &got); err != nil {
		return f, r.damaged(err)
	}
	if got != want {
		return f, r.damaged(errors.New("wrong checksum"))
	}
	return f, nil
}

func (r *exportReader) damaged(cause error) error {
	return fmt.Errorf("the export is damaged or cut short at frame %d (%w): export it again", r.frames, cause)
}
