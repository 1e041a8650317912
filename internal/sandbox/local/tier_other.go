//go:build !linux && !darwin

package local

import (
	"errors"
	"net"
	"runtime"

	"github.com/hermesgw/hermes/internal/pathguard"
)

var errNoTier = errors.New("commands cannot be confined on " + runtime.GOOS)

// A tier is a way to confine commands. This system has none.
type tier struct{}

func tiers() ([]*tier, error) { return nil, errNoTier }

func (*tier) String() string                                       { return "none" }
func (*tier) canFilter() bool                                      { return false }
func (*tier) canGrantSockets() bool                                { return false }
func (*tier) lay(*launch) error                                    { return errNoTier }
func (*tier) prepare(*launch) error                                { return errNoTier }
func (*tier) send(*launch, *pathguard.Policy, *net.UnixConn) error { return errNoTier }
