package shell

import (
	"path"
	"slices"
	"strings"
)

// program adds the steps of a program that is known, and reports whether it is.
func (p *planner) program(c *Command) bool {
	parse := func(valued string) options { return (&rule{valued: valued, style: abbreviate}).parse(c.words[1:]) }
	from := len(p.steps)
	switch c.Name {
	case "rm", "unlink", "rmdir":
		p.deletes(c, parse(""))
	case "shred":
		o := p.optionsOf(c)
		if o.has("-u --remove") {
			p.add(c, Step{Action: Delete}, o.operands...)
		}
		p.add(c, Step{Action: Overwrite}, o.operands...)
	case "truncate":
		p.add(c, Step{Action: Overwrite}, parse("-s -r --size --reference").operands...)
	case "tee", "sponge":
		o, action := parse(""), Overwrite
		if o.has("-a --append") {
			action = Touch
		}
		p.add(c, Step{Action: action}, slices.DeleteFunc(slices.Clone(o.operands), isStream)...)
	case "touch", "mkdir":
		p.add(c, Step{Action: Touch}, p.optionsOf(c).operands...)
	case "cp", "mv", "ln", "install":
		p.copies(c, p.optionsOf(c))
	case "dd":
		p.dd(c)
	case "sed":
		if !p.sed(c, p.optionsOf(c)) {
			return false
		}
	case "uniq":
		o := parse("-f -s -w --skip-fields --skip-chars --check-chars")
		s := Step{Action: Overwrite}
		if len(o.operands) == 1 && o.operands[0].glob { // its second match would be the output
			s.Unknown = atRunTime
		}
		outputs := slices.DeleteFunc(slices.Clone(o.after(1)), func(w word) bool { return w.text == "-" || isStream(w) })
		if len(outputs) == 0 && s.Unknown == "" {
			return true
		}
		p.add(c, s, outputs...)
	case "sort":
		o := parse("-o -k -t -S -T --output")
		p.add(c, Step{Action: Overwrite}, o.values("-o --output")...)
	case "find":
		return p.find(c)
	case "git":
		return p.git(c)
	case "cd":
		return p.cd(c)
	default:
		return p.other(c)
	}
	if s := &p.steps[len(p.steps)-1]; slices.ContainsFunc(c.words, mayBeOptions) {
		s.Unknown = atRunTime
	} else if len(s.Files) == 0 && s.Unknown == "" && len(p.steps) == from+1 {
		p.steps = p.steps[:from]
	}
	return true
}

func mayBeOptions(w word) bool {
	return w.splits || strings.HasPrefix(w.text, "-") && (w.guess || w.glob || !w.known() && !strings.Contains(w.text, "="))
}

// other is program for those that have no steps of their own.
func (p *planner) other(c *Command) bool {
	has := func(prefixes string) bool {
		return slices.ContainsFunc(c.words[1:], func(w word) bool { return hasAnyPrefix(w.text, prefixes) })
	}
	switch c.Name {
	case "set":
		return !slices.ContainsFunc(c.words[1:], func(w word) bool {
			return strings.Trim(w.text, "-+euxo") != "" && !among(w.text, "pipefail errexit nounset")
		})
	case "rsync":
		if has("--del --remove-source") {
			p.unseen(c)
		}
	case "tar", "gtar":
		if has("--remove-files") {
			p.unseen(c)
		}
	case "perl", "ruby":
		if o := p.optionsOf(c); o.has("-i") {
			p.unseen(c)
		}
	case "grm", "gmv", "gcp", "gshred", "srm", "wipe":
		p.unseen(c)
	}
	return among(c.Name, readers) || p.isPlainLauncher(c)
}

func (p *planner) deletes(c *Command, o options) {
	s := Step{Action: Delete, Recursive: o.has("-r -R --recursive"), Folders: c.Name == "rmdir" || o.has("-d --dir")}
	if c.Parent != nil && c.Parent.Name == "find" { // whose own step names the files
		p.steps = append(p.steps, s)
		return
	}
	files := slices.Clone(o.operands)
	if c.Name == "rmdir" && o.has("-p --parents") {
		for _, file := range o.operands {
			for dir := path.Dir(path.Clean(file.text)); dir != "." && dir != "/"; dir = path.Dir(dir) {
				files = append(files, file.with(dir))
			}
		}
	}
	p.add(c, s, files...)
}

func (p *planner) copies(c *Command, o options) {
	if c.Name == "install" && o.has("-d --directory") {
		p.add(c, Step{Action: Touch}, o.operands...)
		return
	}
	s := Step{Action: Link, Exact: o.has("-T --no-target-directory")}
	// The last of -f, -i and -n wins, so only -n alone is trusted.
	s.Keeps = o.has("-n --no-clobber") && !o.has("-f -i --force --interactive")
	switch c.Name {
	case "cp":
		s.Action, s.Recursive = Copy, o.has("-r -R -a --recursive --archive")
		s.Plain = !s.Recursive && !o.has("-s -l -d -P --symbolic-link --link --no-dereference --preserve --remove-destination")
	case "mv":
		s.Action = Move
	case "ln":
		s.Keeps, s.NoFollow = !o.has("-f -i --force --interactive"), o.has("-n -h --no-dereference")
	default:
		s.Plain = true
	}
	if o.has("-b -S --backup --suffix --parents --exchange") || s.Recursive && o.has("-L --dereference") {
		s.Keeps, s.Unknown = false, atRunTime
	}
	sources, into, ok := o.sourcesAndTarget(c.Name)
	switch {
	case ok:
	case len(sources) == 1 && (sources[0].glob || !sources[0].known()): // it may become several
		into.text = hole
	default:
		sources = nil
	}
	if s.Into, ok = p.operand(c, into); !ok || into.glob {
		sources, s.Unknown = nil, atRunTime
	} else if isStream(into) && s.Plain {
		sources = nil
	}
	p.add(c, s, sources...)
}

func (p *planner) dd(c *Command) {
	var files []word
	for _, arg := range c.words[1:] {
		switch key, value, _ := strings.Cut(arg.text, "="); {
		case strings.Contains(key, hole):
			files = append(files, arg)
		case key == "of" && !isStream(arg.with(value)):
			arg.glob = false // no file is likely to be named of=…
			files = append(files, arg.with(value))
		}
	}
	p.add(c, Step{Action: Overwrite}, files...)
}

// sed reports whether it has seen all of the script, whose w commands write files too.
func (p *planner) sed(c *Command, o options) bool {
	scripts, files := sedOperands(o)
	var outputs []word
	for _, script := range scripts {
		written, _ := sedEffects(script.text)
		for _, file := range written {
			outputs = append(outputs, script.with(file))
		}
	}
	suffix, inPlace := o.value("-i -I --in-place")
	if outputs = slices.DeleteFunc(outputs, isStream); len(outputs) > 0 {
		p.add(c, Step{Action: Overwrite}, outputs...)
	} else if !inPlace {
		p.steps = append(p.steps, Step{Action: Touch})
	}
	if inPlace {
		p.sedInPlace(c, o, suffix, slices.Clone(files))
	}
	return !o.has("-f --file")
}

func (p *planner) sedInPlace(c *Command, o options, suffix word, files []word) {
	s := Step{Action: Rewrite}
	if o.has("--follow-symlinks") {
		s.Action = Overwrite
	}
	if strings.ContainsAny(suffix.text, "*/") {
		s.Unknown = atRunTime
	} else if suffix.text != "" {
		for _, file := range files {
			files = append(files, file.with(file.text+suffix.text))
		}
	}
	p.add(c, s, files...)
}

func (p *planner) cd(c *Command) bool {
	target := word{text: p.env.Home}
	if len(c.words) > 1 {
		target = c.words[1]
	}
	if _, ok := p.operand(c, target); !ok || len(c.words) > 2 || target.glob || strings.HasPrefix(target.text, "-") {
		return false
	}
	rest := strings.NewReplacer("&&", "", ">&", "").Replace(p.text)
	p.add(c, Step{Action: Enter, Guarded: !strings.ContainsAny(rest, ";\n|&(!`") && c.Parent == nil}, target)
	return true
}

func (p *planner) find(c *Command) bool {
	args := c.words[1:]
	deletes := false
	for i, arg := range args {
		if hasAnyPrefix(arg.text, "-fprint -fls") {
			p.unseen(c)
			return false
		}
		deletes = deletes || arg.text == "-delete" ||
			i > 0 && among(args[i-1].text, "-exec -execdir -ok -okdir") && among(baseName(arg.text), "rm rmdir unlink")
	}
	if !deletes {
		return true
	}
	if args[0].text == "-P" {
		args = args[1:]
	}
	roots, expression := splitFind(args)
	s := Step{Action: Find, Dir: c.Dir}
	for _, arg := range expression {
		if s.Args = append(s.Args, arg.text); arg.glob || !p.isSure(c, arg) {
			roots, s.Unknown = nil, atRunTime
		}
	}
	p.add(c, s, roots...)
	return true
}
