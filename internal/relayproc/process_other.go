//go:build !linux

package relayproc

import "syscall"

func dieWithParent() *syscall.SysProcAttr { return nil }
