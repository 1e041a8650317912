package mcp

import (
	"fmt"
	"os/exec"
	"syscall"
)

// leaderScript ends its process group when its input ends, which is when the gateway has
// died, however it died. A parent-death signal would reach npx but not the server under it.
const leaderScript = `trap '' HUP TERM TTIN TTOU; read line; kill -s TERM 0; sleep 1; kill -s KILL 0`

// A group is a process group that cannot outlive the gateway.
type group struct{ leader *exec.Cmd }

func newGroup() (*group, error) {
	leader := exec.Command("/bin/sh", "-c", leaderScript)
	leader.Dir, leader.Env, leader.SysProcAttr = "/", []string{"PATH=/usr/bin:/bin"}, &syscall.SysProcAttr{Setpgid: true}
	_, err := leader.StdinPipe() // leader holds it open until Wait
	if err == nil {
		err = leader.Start()
	}
	if err != nil {
		return nil, fmt.Errorf("cannot start the shell that watches it: %w", err)
	}
	return &group{leader}, nil
}

func (g *group) admit(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.leader.Process.Pid}
}

func (g *group) terminate() { _ = syscall.Kill(-g.leader.Process.Pid, syscall.SIGTERM) }

// kill is the last use of g. Until the leader is reaped, no other group can have its id.
func (g *group) kill() {
	_ = syscall.Kill(-g.leader.Process.Pid, syscall.SIGKILL)
	_ = g.leader.Wait()
}
