package localservers

import "syscall"

func dieWithParent(attr *syscall.SysProcAttr, signal syscall.Signal) { attr.Pdeathsig = signal }

// inheritedFolder names the folder by the descriptor that every child inherits, which
// lets another user in although a folder above, such as /root, is closed to them.
func inheritedFolder(string) string { return "/proc/self/fd/3" }
