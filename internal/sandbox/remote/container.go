package remote

import (
	"encoding/csv"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Where a container on this machine has its folders.
const (
	ContainerWorkspace   = "/workspace"
	ContainerHome        = "/root"
	ContainerCredentials = "/root/.hermes"
)

// Limits are what one machine may use. Zero is no limit.
type Limits struct {
	CPU              float64
	MemoryMB, DiskMB int
}

// Folders are the folders of this machine that an engine's containers see.
type Folders struct {
	// Dir holds those of all conversations. Skills is shown to all, read-only.
	Dir, Skills string
	// Persistent keeps the workspace and the home here.
	Persistent bool
}

// Credentials is the folder for Mounter.CredentialFolder.
func (f Folders) Credentials(spec Spec) string { return filepath.Join(f.Dir, spec.Folder, spec.Name) }

// Mounts makes a conversation's folders, and gives the arguments that mount them. The gateway
// never looks inside one that a container can write.
func (f Folders) Mounts(spec Spec) (args []string, err error) {
	own := filepath.Join(f.Dir, spec.Folder)
	if err := errors.Join(os.MkdirAll(own, 0o700), os.MkdirAll(f.Skills, 0o700)); err != nil {
		return nil, err
	}
	mount := func(source, target string, options ...string) {
		var line strings.Builder
		fields := csv.NewWriter(&line)
		_ = fields.WriteAll([][]string{append([]string{"type=bind", "source=" + source, "destination=" + target}, options...)})
		args = append(args, "--mount", strings.TrimSuffix(line.String(), "\n"))
	}
	// The image's user may be anyone. The parent keeps this machine's users out.
	folder := func(path string, mode fs.FileMode) string {
		if made := os.Mkdir(path, mode); made == nil {
			err = errors.Join(err, os.Chmod(path, mode))
		} else if !errors.Is(made, fs.ErrExist) {
			err = errors.Join(err, made)
		}
		return path
	}
	if f.Persistent {
		mount(folder(filepath.Join(own, "workspace"), 0o777), ContainerWorkspace)
		mount(folder(filepath.Join(own, "home"), 0o777), ContainerHome)
	}
	mount(folder(f.Credentials(spec), 0o755), ContainerCredentials, "readonly")
	folder(filepath.Join(f.Credentials(spec), "skills"), 0o755)
	mount(f.Skills, ContainerCredentials+"/skills", "readonly")
	// A skill's text names its scripts by their paths on this machine.
	if !strings.HasPrefix(f.Skills, ContainerHome+"/") && !strings.HasPrefix(f.Skills, ContainerWorkspace+"/") {
		mount(f.Skills, f.Skills, "readonly")
	}
	return args, err
}

// ContainerLayout describes a container that has these folders.
func (f Folders) ContainerLayout(name string, network bool) Layout {
	l := Layout{Name: name, Summary: "no network", Isolated: true, Home: ContainerHome, Dir: ContainerWorkspace, Credentials: ContainerCredentials}
	lasting, connects := "Its files are lost when it has been idle for a while.", "There is no network."
	if f.Persistent {
		lasting = "Files in /workspace and /root last."
	}
	if network {
		l.Summary, connects = "network open", "The network is open."
	}
	l.Reach = "Commands and file tools work in this conversation's own container, " + name + ", not on the gateway's machine. " + lasting + " " + connects
	return l
}
