package undo

import "path/filepath"

// A trail is what a command's steps so far would have done. The disk shows none of it yet.
type trail struct {
	// arrived may hold anything, links and older files included. So may reverted, which git wrote.
	// touched holds only what the command itself writes.
	arrived, reverted, touched, removed places
	// unlinked says that a link has gone. doubt, if set, is why no later path can be trusted.
	unlinked bool
	doubt    string
}

// places is a set of real paths.
type places struct {
	paths map[string]bool // true for a member, false for a folder above one
}

func (p *places) add(path string) {
	if p.paths == nil {
		p.paths = map[string]bool{}
	}
	p.paths[path] = true
	for path != "/" {
		path = filepath.Dir(path)
		if _, known := p.paths[path]; known {
			return
		}
		p.paths[path] = false
	}
}

// covers says whether path is a member or lies in one.
func (p *places) covers(path string) bool {
	for len(p.paths) > 0 && !p.paths[path] && path != "/" {
		path = filepath.Dir(path)
	}
	return p.paths[path]
}

// meets is covers, or that path holds a member.
func (p *places) meets(path string) bool {
	_, holds := p.paths[path]
	return holds || p.covers(path)
}
