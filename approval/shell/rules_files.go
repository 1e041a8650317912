package shell

import (
	"slices"
	"strconv"
	"strings"
)

func fileRules() []rule {
	return []rule{
		{names: "rm grm unlink", style: abbreviate, check: remove},
		{names: "rimraf", class: recursiveDelete, check: wipes},
		{names: "rmdir", check: func(c *call) { c.write(byDelete, c.operands...) }},
		{names: "shred gshred srm", valued: "-n -s --iterations --size --random-source", check: shred},
		{names: "find gfind", style: raw, check: find},
		{names: "cp gcp mv gmv ln", valued: "-t -S --target-directory --suffix", style: abbreviate, check: copies},
		{names: "install ginstall", valued: "-t -S -m -o -g --target-directory --suffix --mode --owner --group", style: abbreviate, check: install},
		{names: "tee gtee sponge", check: tee},
		{names: "truncate fallocate", valued: "-s -r -l -o --size --reference --length", check: overwrites},
		{names: "touch mkdir mkfifo mknod", valued: "-m -r -d -t --mode --reference --date", check: creates},
		{names: "mkdir", valued: "-m --mode", with: "-m --mode", check: modeOption},
		{names: "chmod gchmod", style: raw, check: chmod},
		{names: "chown gchown chgrp", valued: "--from", style: abbreviate, check: chown},
		{names: "chattr setfacl", valued: "-m -x", check: func(c *call) { c.changeMetadata(c.operands) }},
		{names: "ssh-keygen", valued: "-f -t -b -C -N -P -F -R -E -m", without: "-l -y -F -e", check: keygen},
	}
}

func remove(c *call) {
	recursive := c.has("-r -R --recursive")
	switch {
	case c.w.bulk != nil:
		c.flag(c.w.bulk, "")
	case traitsOf(c.operands)&listed != 0:
		c.flag(xargsDelete, "")
	}
	if recursive {
		c.flag(recursiveDelete, "")
	}
	for i, file := range c.operands {
		// Even without -r, rm /* takes the links /bin and /lib with it.
		if class := c.w.wipeClass(file); class == wipeRoot || class != nil && (recursive || c.w.bulk != nil) {
			c.flag(class, file.plain())
		}
		c.write(byDelete, file)
		if recursive || c.w.bulk != nil || file.from&listed != 0 {
			continue
		}
		if file.splits && file.text == hole && (c.dashes < 0 || i < c.dashes || file.from != 0) {
			c.flag(unknownEffect, "an unquoted expansion may hold options or many files")
		}
		if c.w.isOutside(file) {
			c.flag(deleteOutside, file.plain())
		}
	}
	if slices.ContainsFunc(c.flags, func(o option) bool { return strings.Contains(o.name, hole) }) {
		c.flag(unknownEffect, "its options are chosen at run time")
	}
}

// isOutside reports whether a file lies outside the places for ordinary work. A temporary folder is one of those once
// the command has changed into it.
func (w *walker) isOutside(file word) bool {
	name := w.resolve(file.text)
	return strings.HasPrefix(name, "/") && !w.isOwn(name) && (strings.HasPrefix(file.text, "/") || !hasAnyPrefix(name, "/tmp/ /var/tmp/ /var/folders/"))
}

func (c *call) wipe(file word) {
	if class := c.w.wipeClass(file); class != nil {
		c.flag(class, file.plain())
	}
}

func wipes(c *call) {
	for _, file := range c.operands {
		c.wipe(file)
	}
}

func overwrites(c *call) { c.write(byRedirect, c.operands...) }

// shred does to one file what rm does, and to a disk what dd does.
func shred(c *call) {
	overwrites(c)
	if c.w.bulk != nil || traitsOf(c.operands)&listed != 0 {
		c.flag(shredFiles, "")
	}
}

func creates(c *call) {
	c.write(byMetadata, c.operands...)
	// In /etc even an empty file is a setting, as /etc/nologin is.
	if c.Name == "touch" && slices.ContainsFunc(c.operands, func(w word) bool { return c.w.placeOf(w) == system }) {
		c.flag(writeSystem, "")
	}
}

func tee(c *call) {
	c.write(byTee, c.operands...)
	c.out = c.w.in
	appends := c.has("-a --append")
	for _, file := range c.operands {
		c.w.store(file, c.w.in, appends)
	}
}

func keygen(c *call) {
	file, ok := c.value("-f")
	if !ok {
		file.text = c.w.env.Home + "/.ssh"
	}
	how := byMetadata // it asks before it overwrites a key
	if c.w.in.is(opaque) || strings.Contains(c.w.textOf(c.w.in), "y") {
		how = byCopy
	}
	c.write(how, file)
}

func modeOption(c *call) {
	if mode, ok := c.value("-m --mode"); ok {
		c.checkMode(mode)
	}
}

func install(c *call) {
	modeOption(c)
	if c.has("-d --directory") {
		creates(c)
		return
	}
	copies(c)
}

// sourcesAndTarget splits the operands of cp, mv, ln or install, and reports whether there is a target.
func (o *options) sourcesAndTarget(program string) (sources []word, target word, ok bool) {
	if target, ok := o.value("-t --target-directory"); ok {
		return o.operands, target, true
	}
	if last := len(o.operands) - 1; last > 0 {
		return o.operands[:last], o.operands[last], true
	}
	return o.operands, word{text: "."}, program == "ln"
}

func copies(c *call) {
	sources, target, ok := c.sourcesAndTarget(c.Name)
	if !ok {
		return
	}
	c.copy(sources, target)
	if among(c.Name, "mv gmv") {
		c.write(byCopy, sources...)
		if slices.ContainsFunc(sources, func(w word) bool { return c.w.wipeClass(w) != nil }) {
			c.flag(copySystem, "it moves a vital folder")
		}
	}
}

// copy checks the target both as a file and as a folder that receives the sources.
func (c *call) copy(sources []word, target word) {
	if c.Name == "ln" && c.w.placeOf(target) == device {
		return
	}
	c.write(byCopy, target)
	for _, source := range sources {
		inside := word{text: target.text + "/" + baseName(strings.TrimSuffix(source.text, "/")), glob: source.glob && !strings.HasSuffix(source.text, "*")}
		if c.w.placeOf(inside) != device {
			c.write(byCopy, inside)
		}
		if data, written := c.w.load(source); written || data.is(secret) {
			c.w.store(target, data, false)
			c.w.store(inside, data, false)
		}
	}
}

func chmod(c *call) {
	// A mode may look like an option, as in -w,o+w.
	operands := slices.DeleteFunc(slices.Clone(c.args), func(w word) bool {
		return strings.HasPrefix(w.text, "--") || strings.HasPrefix(w.text, "-") && strings.Trim(w.text, "-RcfvhHLP") == ""
	})
	if len(operands) > 0 && !slices.ContainsFunc(c.args, func(w word) bool { return strings.HasPrefix(w.text, "--ref") }) {
		c.checkMode(operands[0])
		operands = operands[1:]
	}
	c.changeMetadata(operands)
}

// changeMetadata flags a new mode or owner only where it breaks or opens up the whole system.
func (c *call) changeMetadata(files []word) {
	c.write(byMetadata, files...)
	for _, file := range files {
		class, place := c.w.wipeClass(file), c.w.placeOf(file)
		if class == wipeRoot || class == wipeSystem || place == device || place == system && c.w.isSecret(file) {
			c.flag(writeSystem, file.plain())
		}
	}
}

func (c *call) checkMode(mode word) {
	if !mode.known() {
		c.flag(unknownEffect, "the mode is chosen at run time")
		return
	}
	if bits, err := strconv.ParseUint(strings.TrimLeft(mode.text, "+="), 8, 16); err == nil {
		if bits&0o002 != 0 {
			c.flag(worldWritable, mode.text)
		}
		if bits&0o4000 != 0 {
			c.flag(setID, mode.text)
		}
		return
	}
	for clause := range strings.SplitSeq(mode.text, ",") {
		actions := strings.TrimLeft(clause, "ugoa")
		who, grants := clause[:len(clause)-len(actions)], false
		for _, letter := range actions {
			switch {
			case strings.ContainsRune("+-=", letter):
				grants = letter != '-'
			case grants && strings.ContainsRune("wug", letter) && strings.ContainsAny(who, "oa"):
				c.flag(worldWritable, mode.text)
			case grants && letter == 's' && who != "g": // g+s is the usual way to share a folder
				c.flag(setID, mode.text)
			}
		}
	}
}

func chown(c *call) {
	owner, _, _ := strings.Cut(strings.ReplaceAll(c.operand(0), ".", ":"), ":")
	if c.has("-R --recursive") && among(owner, "root 0 +0") && c.Name != "chgrp" {
		c.flag(chownRoot, "")
	}
	c.changeMetadata(c.after(1))
}
