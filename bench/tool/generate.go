package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strconv"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"example.com/freshet/online"
)

// generate writes a stream as a log.
func generate() func(context.Context) error {
	s := streamFlags()
	form := flag.String("form", "csv", "csv, jsonl, or CSV that is gzip, zstd, utf-16 or unordered")
	return func(context.Context) error {
		if err := s.check(); err != nil {
			return err
		}
		file, err := openForm(*form)
		if err != nil {
			return err
		}
		out, random := bufio.NewWriterSize(file, 1<<20), rand.New(rand.NewPCG(s.seed, 1))
		header, row := "user,item,type,value,time\n", "%s,%s,%s,%s,%d\n"
		if *form == "jsonl" {
			header, row = "", `{"user":"%s","item":"%s","type":"%s",%s"time":%d}`+"\n"
		}
		_, _ = out.WriteString(header) // Flush tells.
		for event := range s.events() {
			value := ""
			if event.Kind == online.Rating {
				if value = strconv.Itoa(int(event.Value)); *form == "jsonl" {
					value = `"value":` + value + ","
				}
			}
			if *form == "unordered" {
				event.Time = streamStart + random.Int64N(1<<30)
			}
			_, _ = fmt.Fprintf(out, row, event.User, event.Item, event.Type, value, event.Time)
		}
		return errors.Join(out.Flush(), file.Close())
	}
}

func openForm(form string) (io.WriteCloser, error) {
	switch form {
	case "csv", "jsonl", "unordered":
		return os.Stdout, nil
	case "gzip":
		return gzip.NewWriter(os.Stdout), nil
	case "zstd":
		return zstd.NewWriter(os.Stdout)
	case "utf-16":
		return transform.NewWriter(os.Stdout, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder()), nil
	}
	return nil, fmt.Errorf("-form is %q; see -help", form)
}
