package main

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/hermesgw/hermes/internal/backup"
)

func (x *exam) checkSecrets(context.Context) []finding {
	all := checkModes(x.home, x.fix)
	text, _ := os.ReadFile(filepath.Join(x.home, "config.yaml")) // there may be none
	for _, secret := range x.settings.Secrets {
		if before, _, found := bytes.Cut(text, []byte(secret)); found {
			all = append(all, warned(fmt.Sprintf("config.yaml holds a secret on line %d, and is a file that people share.", 1+bytes.Count(before, []byte("\n"))),
				"Move it to .env as NAME=value, and write ${NAME} in its place."))
		}
	}
	return orPassed(all, "Other users can neither read the keys nor change the settings.")
}

// checkBackups never warns, since archives are better kept elsewhere.
func (x *exam) checkBackups(context.Context) []finding {
	const stale, save = 30 * 24 * time.Hour, "`hermes backup` makes one, even while the gateway runs. Keep a copy on another disk."
	folder := filepath.Join(x.home, backup.Folder)
	entries, _ := os.ReadDir(folder) // missing until the first
	var newest time.Time
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasSuffix(entry.Name(), ".tar.gz") && info.ModTime().After(newest) {
			newest = info.ModTime()
		}
	}
	text := "The newest in " + folder + " is of " + newest.Format(time.DateOnly) + "."
	switch {
	case !x.state().exists:
		return nil
	case newest.IsZero():
		return []finding{noted("There is none in "+folder+".", save)}
	case time.Since(newest) > stale:
		return []finding{noted(text, save)}
	}
	return []finding{passed(text)}
}

func ownerOf(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Uid) }

// checkModes looks at the home and what is directly in it. A fix only takes permissions from others.
func checkModes(home string, fix bool) (all []finding) {
	homeInfo, err := os.Stat(home)
	if err != nil {
		return nil // it will be made private
	}
	entries, _ := os.ReadDir(home) // then the settings could not be read either
	names := []string{"."}
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	for _, name := range names {
		path := filepath.Join(home, name)
		info, err := os.Stat(path)
		if err != nil {
			continue
		}
		link, _ := os.Readlink(path)
		own := ownerOf(info) == os.Geteuid() && (link == "" || name == ".") // what a link leads to may be shared on purpose
		if f, found := checkMode(path, info.Mode().Perm(), forbiddenBits(name), own, fix); found {
			all = append(all, f)
		}
		// As after a command run by root in a service's home.
		if link == "" && ownerOf(info) != ownerOf(homeInfo) && ownerOf(homeInfo) != 0 && info.Mode()&0o044 == 0 && name != "lost+found" {
			all = append(all, failed(path+" belongs to another user than the home, so the gateway cannot use it.", fmt.Sprintf("As root: chown -R %d %s", ownerOf(homeInfo), shellWord(path))))
		}
	}
	return all
}

// forbiddenBits are the permissions that others must not have on an entry of the home.
func forbiddenBits(name string) fs.FileMode {
	switch name {
	case ".", ".env", databaseName, "whatsapp", backup.Folder:
		return 0o077
	case "config.yaml", "SOUL.md", "bin", "skills", "scripts":
		return 0o022
	}
	return 0
}

func checkMode(path string, mode, forbidden fs.FileMode, own, fix bool) (f finding, found bool) {
	if mode&forbidden == 0 {
		return f, false
	}
	want := mode &^ forbidden
	problem := fmt.Sprintf("%s has mode %04o, which lets other users in.", path, mode)
	remedy := fmt.Sprintf("chmod %o %s", want, shellWord(path))
	if own && fix {
		err := os.Chmod(path, want)
		if err == nil {
			return finding{Status: gradeFixed, Detail: fmt.Sprintf("%s had mode %04o, and now has %04o.", path, mode, want)}, true
		}
		problem += " " + err.Error()
	} else if own {
		remedy += ", or: hermes doctor --fix"
	}
	if filepath.Base(path) == ".env" && mode&0o007 != 0 || mode&0o002 != 0 {
		return failed(problem, remedy), true
	}
	return warned(problem, remedy), true
}
