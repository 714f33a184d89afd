package devfolder

import (
	"encoding/json"
	"errors"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

// Find returns the running `haru dev` whose folder is nearest above the working folder, or else the user's latest.
func Find() (state State, running bool) {
	for dir, _ := os.Getwd(); dir != ""; dir = filepath.Dir(dir) {
		if state, running = read(filepath.Join(dir, Name)); running {
			return state, true
		}
		if dir == filepath.Dir(dir) {
			break
		}
	}
	for _, dir := range pointers() {
		if state, running = read(dir); running {
			return state, true
		}
	}
	return State{}, false
}

func read(dir string) (state State, running bool) {
	file, err := os.Open(filepath.Join(dir, stateFile))
	if err != nil {
		return State{}, false
	}
	defer file.Close()
	// Another user's folder, say in /tmp, must not receive this user's mailing lists.
	var info syscall.Stat_t
	if syscall.Fstat(int(file.Fd()), &info) != nil || int(info.Uid) != os.Geteuid() {
		return State{}, false
	}
	running = errors.Is(flock(file, syscall.LOCK_SH|syscall.LOCK_NB), syscall.EWOULDBLOCK) && json.NewDecoder(file).Decode(&state) == nil
	state.Dir = dir
	return state, running
}

func pointerDir() (string, error) {
	cache, err := os.UserCacheDir()
	return filepath.Join(cache, "haru", "dev"), err
}

// pointers yields each link in the user's cache with the data folder that it names, latest first.
func pointers() iter.Seq2[string, string] {
	return func(yield func(pointer, dir string) bool) {
		folder, err := pointerDir()
		if err != nil {
			return
		}
		entries, _ := os.ReadDir(folder)
		for _, entry := range slices.Backward(entries) {
			pointer := filepath.Join(folder, entry.Name())
			if dir, err := os.Readlink(pointer); err == nil && !yield(pointer, dir) {
				return
			}
		}
	}
}
