// Package skills gives the model instructions that it loads on demand, passes what they declare to
// the conversation that loaded them, and scans and installs new ones.
package skills

import (
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/hermesgw/hermes/authz"
	"github.com/hermesgw/hermes/internal/redact"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/internal/tools"
)

// patience is how long an edit inside a skill's folder may go unnoticed by the index.
const patience = 2 * time.Second

// Options configure a Library. Only loading a skill needs DB, Variable and CredentialFile.
type Options struct {
	// Dir is HERMES_HOME/skills.
	Dir string
	DB  *store.DB
	// Variable gives a variable that is set, unless it is one of the gateway's own.
	Variable func(name string) (value string, ok bool)
	// CredentialFile gives the path of an existing file in HERMES_HOME, unless it is one of the gateway's own.
	CredentialFile func(relative string) (path string, ok bool)
	Redactor       *redact.Redactor
	Log            *slog.Logger
}

// A Library is the skills of one folder. It is a tools.Set, a tools.Briefer and a tools.Keeper.
type Library struct {
	opts Options

	mu      sync.Mutex
	known   *catalog
	checked time.Time
}

// New returns a Library.
func New(opts Options) *Library { return &Library{opts: opts} }

// catalog looks at the library's own folder every time, and at all beneath it if the last such look is older than age.
func (l *Library) catalog(age time.Duration) *catalog {
	l.mu.Lock()
	defer l.mu.Unlock()
	stale := l.known == nil || l.known.changed(l.opts.Dir)
	if !stale && time.Since(l.checked) < age {
		return l.known
	}
	l.checked = time.Now()
	if stale || l.known.anyChanged() {
		l.known = readCatalog(l.opts.Dir)
		for i := range l.known.skills {
			s := &l.known.skills[i]
			s.Description, s.Problem = l.opts.Redactor.Output(s.Description), l.opts.Redactor.Output(s.Problem)
			if s.Problem != "" {
				l.opts.Log.Warn("a skill cannot be loaded", "folder", s.Folder, "why", s.Problem)
			}
		}
		l.known.index = l.known.brief()
	}
	return l.known
}

// List gives every skill in the order of their folders, those that are Unusable too.
func (l *Library) List() []Skill { return slices.Clone(l.catalog(0).skills) }

// Has reports whether a name, in any case and with _ for -, is that of a skill for this
// operating system. A broken one counts, so that Load can say what is wrong with it.
func (l *Library) Has(name string) bool {
	s, found := l.catalog(0).find(name)
	return found && s.runsHere()
}

// Brief implements tools.Briefer.
func (l *Library) Brief(c tools.Caller) string {
	if !c.Role.May(authz.UseTools) {
		return ""
	}
	return l.catalog(patience).index
}
