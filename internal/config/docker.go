package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/hermesgw/hermes/internal/pathguard"
)

// Docker configures the backend of that name.
type Docker struct {
	Program, Image string
	Volumes        []string
	AsHostUser     bool
	// Environ holds the variables that choose the engine, also from .env.
	Environ []string
}

func (l *loader) resolveDocker() {
	t := &l.Terminal
	docker := &t.Backend.Docker
	docker.Environ = l.pairsOf("DOCKER_HOST DOCKER_CONTEXT DOCKER_CONFIG DOCKER_CERT_PATH DOCKER_TLS_VERIFY CONTAINER_HOST")
	t.Remote.Forwarded = l.passed("terminal.docker_forward_env", l.backend.forwarded)

	var volumes []string
	for _, volume := range docker.Volumes {
		if volume, err := l.checkVolume(volume); err == nil {
			volumes = append(volumes, volume)
		} else {
			l.warnAbout(l.byName["terminal.docker_volumes"], fmt.Sprintf("leaves out %s: %v", volume, err))
		}
	}
	docker.Volumes = volumes
}

// checkVolume keeps the gateway's own files out of containers.
func (l *loader) checkVolume(volume string) (string, error) {
	source, rest, _ := strings.Cut(volume, ":")
	source, err := expandTilde(source)
	if err != nil || !strings.HasPrefix(rest, "/") || strings.Contains(source, "/") != filepath.IsAbs(source) {
		return volume, errors.New("write it as /host/folder:/container/folder, with :ro added for read-only")
	}
	if filepath.IsAbs(source) {
		home, mounted := pathguard.RealPath(l.home), pathguard.RealPath(source)
		above, _ := filepath.Rel(mounted, home)
		inside, _ := filepath.Rel(home, mounted)
		if filepath.IsLocal(above) || filepath.IsLocal(inside) && pathguard.IsGateways(inside) {
			return volume, errors.New("it holds the gateway's own files; mount a narrower folder")
		}
	}
	return source + ":" + rest, nil
}
