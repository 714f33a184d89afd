package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/sync/errgroup"

	"github.com/haru/haru/adapters/recipients"
	"github.com/haru/haru/tasks/email"
)

const (
	batchRows  = 4000
	batchBytes = 2 << 20
)

// rowSource is the arguments of a command that reads a list of addresses.
type rowSource struct {
	File     string `arg:"" predictor:"file" help:"CSV with an email or to column, or JSON Lines; - is standard input."`
	Encoding string `placeholder:"NAME" help:"The file's encoding, such as cp949, if it is not UTF-8."`
}

// rowFile is a list that can be read twice, so that all of it is checked before any of it is used.
type rowFile struct {
	rowSource
	console *console
	file    *os.File
	size    int64
	// rowBytes is what each row adds to its batch beside its own values.
	rowBytes int
}

// row has a problem if it could not be read.
type row struct {
	recipients.Row
	problem error
}

func (s rowSource) open(ctx context.Context, c *console) (*rowFile, error) {
	f, stream := &rowFile{rowSource: s, console: c}, c.stdin
	if s.File == "-" {
		f.File = "standard input"
	} else {
		file, err := os.Open(s.File)
		if err != nil {
			return nil, err
		}
		info, err := file.Stat()
		if err == nil && info.Mode().IsRegular() {
			f.file, f.size = file, info.Size()
			return f, nil
		}
		defer file.Close()
		if err == nil && info.IsDir() {
			return nil, fmt.Errorf("%s is a folder; name a CSV or JSON Lines file", s.File)
		}
		stream = file
	}
	return f, f.spool(ctx, stream)
}

// spool keeps a pipe's content in a file that has no name, so that no crash leaves addresses behind.
func (f *rowFile) spool(ctx context.Context, stream io.Reader) (err error) {
	if f.file, err = os.CreateTemp("", "haru-"); err != nil {
		return fmt.Errorf("%w; a pipe needs a temporary file, so set TMPDIR or name a file", err)
	}
	copied := make(chan error, 1)
	go func() {
		err := os.Remove(f.file.Name())
		if err == nil {
			f.size, err = io.Copy(f.file, stream)
		}
		copied <- err
	}()
	select {
	case err = <-copied:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		f.close()
		return fmt.Errorf("%s: %w", f.File, err)
	}
	return nil
}

func (f *rowFile) close() { _ = f.file.Close() }

// check reports each bad row by its line, and returns how many rows there are if all are good.
func (f *rowFile) check(ctx context.Context, judge func(recipients.Row) error) (rows int, err error) {
	bad := 0
	err = eachBatch(ctx, f, "checking", func(r row) row { return r }, func(batch []row) error {
		for _, r := range batch {
			if rows++; r.problem == nil {
				r.problem = cmp.Or(checkAddress(r.To), judge(r.Row))
			}
			if r.problem != nil {
				bad++
				f.console.overwrite("")
				f.console.notef("%s: line %d: %s", f.File, r.Line, oneLine(r.problem.Error()))
			}
		}
		return nil
	})
	switch {
	case err != nil:
		return 0, err
	case bad > 0:
		return 0, fmt.Errorf("%s has %s among %s; mend or remove them and try again", f.File, count(bad, "bad row"), count(rows, "row"))
	case rows == 0:
		return 0, fmt.Errorf("%s has a header and no rows", f.File)
	}
	return rows, nil
}

func checkAddress(text string) error {
	if _, err := email.ParseAddress(text); err != nil {
		return fmt.Errorf("%.80q: %w", text, err)
	}
	return nil
}

// eachBatch hands use the rows in order, while it reads and converts the next batch.
func eachBatch[T any](ctx context.Context, f *rowFile, what string, convert func(row) T, use func([]T) error) error {
	bar := f.console.progress(f.size, what)
	defer func() { _ = bar.Finish() }()
	group, ctx := errgroup.WithContext(ctx)
	type part struct {
		items []T
		end   int64
	}
	parts := make(chan part)
	group.Go(func() error {
		defer close(parts)
		text, items, weight := io.NewSectionReader(f.file, 0, f.size), []T(nil), 0
		handOver := func() error {
			end, _ := text.Seek(0, io.SeekCurrent)
			select {
			case parts <- part{items, end}:
				items, weight = make([]T, 0, len(items)), 0
			case <-ctx.Done():
			}
			return ctx.Err()
		}
		for read, err := range recipients.Read(text, f.Encoding) {
			r := row{Row: read}
			if problem, ok := errors.AsType[*recipients.Problem](err); ok {
				r.Line, r.problem = problem.Line, problem.Cause
			} else if err != nil {
				return fmt.Errorf("%s: %w", f.File, err)
			}
			if items, weight = append(items, convert(r)), weight+f.rowBytes+r.weight(); len(items) == batchRows || weight >= batchBytes {
				if err := handOver(); err != nil {
					return err
				}
			}
		}
		if len(items) == 0 {
			return nil
		}
		return handOver()
	})
	group.Go(func() error {
		for p := range parts {
			if err := use(p.items); err != nil {
				return err
			}
			_ = bar.Set64(min(p.end, f.size-1))
		}
		return nil
	})
	return group.Wait()
}

func (r row) weight() int {
	bytes := len(r.To)
	for name, value := range r.Data {
		text, _ := value.(string)
		bytes += len(name) + len(text) + 8
	}
	return bytes
}
