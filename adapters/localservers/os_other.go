//go:build !linux

package localservers

import "syscall"

// Only Linux can signal a child when its parent dies.
func dieWithParent(*syscall.SysProcAttr, syscall.Signal) {}

func inheritedFolder(dir string) string { return dir }
