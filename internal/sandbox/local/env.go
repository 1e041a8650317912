package local

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hermesgw/hermes/internal/pathguard"
)

// memberVariables are all that a member inherits, with LC_*.
var memberVariables = []string{"PATH", "LANG", "LANGUAGE", "TZ", "TERM", "USER", "LOGNAME", "SSL_CERT_FILE", "SSL_CERT_DIR"}

// strictVariables are what an owner's strict job inherits beside those.
var strictVariables = []string{"TMPDIR", "SHELL", "VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH"}

// secretWords keep a variable from a strict job.
var secretWords = []string{"KEY", "TOKEN", "SECRET", "PASSWORD", "CREDENTIAL", "PASSWD", "AUTH"}

// caches maps the variables that place a tool's cache to its folder in the session's scratch,
// because the real ones hold code that runs outside the sandbox, and are read-only.
var caches = map[string]string{
	"XDG_CACHE_HOME":    ".cache",
	"XDG_STATE_HOME":    ".state",
	"npm_config_cache":  ".cache/npm",
	"NPM_CONFIG_CACHE":  ".cache/npm",
	"YARN_CACHE_FOLDER": ".cache/yarn",
	"PIP_CACHE_DIR":     ".cache/pip",
	"UV_CACHE_DIR":      ".cache/uv",
	"GOCACHE":           ".cache/go-build",
	"GOPATH":            ".cache/go",
	"GOMODCACHE":        ".cache/go/pkg/mod",
	"CARGO_HOME":        ".cache/cargo",
	"GRADLE_USER_HOME":  ".cache/gradle",
}

// environment returns the command's variables.
func (l *launch) environment(policy *pathguard.Policy) []string {
	env := l.inherited()
	env["HERMES_EXEC_ASK"] = "1"
	env["PWD"] = l.job.Dir
	delete(env, "OLDPWD")
	if env["PATH"] == "" {
		env["PATH"] = "/usr/local/bin:/usr/bin:/bin"
	}
	if env["SHELL"] == "" { // or bash looks the account up, which may mean a directory server
		env["SHELL"] = l.shell()
	}
	env["HOME"] = l.opts.Home
	if l.tier != nil || !l.paths.Owner {
		env["HOME"], env["TMPDIR"] = policy.Home, policy.Scratch
		env["PATH"] = reachable(env["PATH"], policy)
		l.lendGitIdentity(env, policy)
	}
	if l.tier != nil && l.paths.Owner {
		for name, folder := range caches {
			env[name] = filepath.Join(policy.Scratch, folder)
		}
	}
	if l.job.Terminal { // what it prints is read as plain text
		env["TERM"], env["PAGER"] = "dumb", "cat"
	}
	if l.network == filtered {
		for name, value := range map[string]string{"http_proxy": l.proxyURL, "https_proxy": l.proxyURL, "all_proxy": l.proxyURL, "no_proxy": ""} {
			env[name], env[strings.ToUpper(name)] = value, value
		}
		env["NODE_USE_ENV_PROXY"] = "1"
	}
	pairs := make([]string, 0, len(env))
	for _, name := range slices.Sorted(maps.Keys(env)) {
		pairs = append(pairs, name+"="+env[name])
	}
	return pairs
}

func (l *launch) inherited() map[string]string {
	env := map[string]string{}
	// Buzz's credentials go only to the agent that Buzz manages, and never by passthrough.
	buzz := lookup(l.opts.Environ, "BUZZ_MANAGED_AGENT") != ""
	for _, pair := range l.opts.Environ {
		if name, value, _ := strings.Cut(pair, "="); l.inherits(name, buzz) {
			env[name] = value
		}
	}
	for _, pair := range slices.Concat(l.settings.Passthrough, l.job.Session.Env) {
		if name, value, ok := strings.Cut(pair, "="); ok && !strings.HasPrefix(name, "BUZZ_") {
			env[name] = value
		}
	}
	return env
}

func (l *launch) inherits(name string, buzz bool) bool {
	safe := slices.Contains(memberVariables, name) || strings.HasPrefix(name, "LC_")
	if !l.job.Strict {
		return safe || l.paths.Owner && (buzz || !strings.HasPrefix(name, "BUZZ_"))
	}
	secret := slices.ContainsFunc(secretWords, func(word string) bool { return strings.Contains(strings.ToUpper(name), word) })
	return !secret && (safe || l.paths.Owner && slices.Contains(strictVariables, name))
}

// reachable drops from PATH the folders that the command could search but not run from.
func reachable(path string, policy *pathguard.Policy) string {
	return strings.Join(slices.DeleteFunc(filepath.SplitList(path), func(dir string) bool {
		return filepath.IsAbs(dir) && !policy.CanRead(dir)
	}), ":")
}

func lookup(environ []string, name string) string {
	for _, pair := range slices.Backward(environ) {
		if key, value, _ := strings.Cut(pair, "="); key == name {
			return value
		}
	}
	return ""
}
