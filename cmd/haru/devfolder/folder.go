// Package devfolder is the data folder of `haru dev`, and how other commands find the one that is running.
package devfolder

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

const (
	// Name is the data folder that is looked for in the working folder and those above it.
	Name      = ".haru"
	stateFile = "dev.json"
	// ownerLock keeps a second `haru dev` out. A lock on stateFile says that the first one is up.
	ownerLock = "dev.lock"
)

// Folder is a data folder that this process has to itself. Its locks end with the process, however that ends.
type Folder struct {
	// State is what the last start left, and has only its Dir before the first.
	State State

	owner, state *os.File
}

// Claim creates the folder if it is missing, and takes it.
func Claim(dir string) (_ *Folder, err error) {
	f := &Folder{}
	defer func() {
		if err != nil {
			f.Close()
		}
	}()
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	if err := refuseForeign(dir); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("%w; name a folder that you may write to with --dir", err)
	}
	if f.owner, err = os.OpenFile(filepath.Join(dir, ownerLock), os.O_RDWR|os.O_CREATE, 0o600); err != nil {
		return nil, fmt.Errorf("%w; name a folder of your own with --dir", err)
	}
	if err := flock(f.owner, syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, fmt.Errorf("`haru dev` is already running in %s; use that one, stop it, or name another folder with --dir", dir)
	} else if err != nil {
		return nil, err
	}
	if f.state, err = os.OpenFile(filepath.Join(dir, stateFile), os.O_RDWR|os.O_CREATE, 0o600); err != nil {
		return nil, err
	}
	// A state that cannot be read costs only new ports and tokens.
	_ = json.NewDecoder(f.state).Decode(&f.State)
	f.State.Dir = dir
	return f, os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("*\n"), 0o600)
}

// refuseForeign keeps `--dir .` from writing over somebody's files, or using their settings.
func refuseForeign(dir string) error {
	entries, _ := os.ReadDir(dir)
	if _, err := os.Stat(filepath.Join(dir, ownerLock)); len(entries) > 0 && errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s holds other files; name a new or empty folder with --dir", dir)
	}
	return nil
}

// Publish saves State and lets other commands find it, until Close.
func (f *Folder) Publish() error {
	text, err := json.MarshalIndent(f.State, "", "  ")
	if err != nil {
		return err
	}
	if err := os.WriteFile(f.state.Name(), text, 0o600); err != nil {
		return err
	}
	// Without a cache folder, commands still find this one from the folders around it.
	if pointers, err := pointerDir(); err == nil && os.MkdirAll(pointers, 0o700) == nil {
		_ = os.Symlink(f.State.Dir, filepath.Join(pointers, time.Now().UTC().Format("20060102T150405.000000000")))
	}
	return flock(f.state, syscall.LOCK_EX)
}

// Close frees the folder, and removes the pointers to it, those of killed starts too.
func (f *Folder) Close() {
	for pointer, dir := range pointers() {
		if dir == f.State.Dir {
			_ = os.Remove(pointer)
		}
	}
	_, _ = f.state.Close(), f.owner.Close()
}

func flock(file *os.File, how int) error { return syscall.Flock(int(file.Fd()), how) }
