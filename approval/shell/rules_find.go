package shell

import (
	"slices"
	"strings"
)

const (
	// These select nothing, so with only these find reaches every file.
	findUnselective = findSwitches + " " + findActions + " -type -mindepth -maxdepth"
	findActions     = "-delete -exec -execdir -ok -okdir"
	findPatterns    = "-name -iname -path -ipath -wholename -regex -iregex -printf -newer"
	findValueless   = findSwitches + " -delete -empty -false -prune -quit -readable -writable -executable -nouser -nogroup -daystart -not -o -or ( ) ! ,"
	findSwitches    = "-depth -d -xdev -mount -follow -print -print0 -ls -true -noleaf -ignore_readdir_race -noignore_readdir_race -warn -nowarn -a -and"
)

// findRun is what one find does.
type findRun struct {
	roots     []word
	commands  [][]word
	deletes   bool
	selective bool
	formats   bool // prints something other than paths
}

func find(c *call) {
	args := c.args
	for len(args) > 0 && (among(args[0].text, "-H -L -P -E -X -x -s --") || strings.HasPrefix(args[0].text, "-O")) {
		args = args[1:]
	}
	if len(args) > 1 && args[0].text == "-D" {
		args = args[2:]
	}
	roots, expression := splitFind(args)
	if len(expression) > 1 && expression[0].text == "-type" && strings.HasPrefix(expression[1].text, "-") && !expression[1].guess {
		return // with a type that is none, find refuses to start
	}
	run := findRun{roots: roots}
	c.findExpression(&run, expression)

	item := c.findItem(run)
	if run.deletes {
		c.flag(findDelete, "")
		c.write(byDelete, item)
		c.wipe(item)
	}
	for _, command := range run.commands {
		c.w.subshell(func() {
			c.w.bulk = findExecRm
			c.launch(c.w.substituted(command, "{}", item))
		})
	}
	switch {
	case run.commands != nil || run.formats:
		c.out = stream{traits: opaque | listed | c.out.traits&secret}
	case strings.HasSuffix(item.text, "/*"):
		c.out = stream{[]string{strings.TrimSuffix(item.text, "*")}, listed}
	default:
		c.out = stream{[]string{item.text}, listed}
	}
}

// splitFind splits what follows find's own options.
func splitFind(args []word) (roots, expression []word) {
	switch end := slices.IndexFunc(args, func(w word) bool { return strings.HasPrefix(w.text, "-") || among(w.text, "( !") }); {
	case end == 0 || len(args) == 0:
		return []word{{text: "."}}, args
	case end > 0:
		return args[:end], args[end:]
	}
	return args, nil
}

func (c *call) findExpression(run *findRun, args []word) {
	var shallow, typed bool // either alone still reaches everything, through the folders that it matches
	for i := 0; i < len(args); i++ {
		primary := args[i].text
		shallow, typed = shallow || primary == "-maxdepth", typed || primary == "-type"
		run.selective = run.selective || selects(args[i:]) || shallow && typed
		run.formats = run.formats || among(primary, "-printf -ls")
		switch {
		case among(primary, "-exec -execdir -ok -okdir"):
			command, terminated := execCommand(args[i+1:])
			if !terminated { // find refuses to start
				*run = findRun{}
				return
			}
			run.commands = append(run.commands, command)
			i += 1 + len(command)
		case primary == "-delete":
			run.deletes = true
		case primary == hole || primary == "-"+hole:
			c.flag(unknownEffect, "an expansion may hold an action")
		case among(primary, findValueless) || !strings.HasPrefix(primary, "-") || i+1 == len(args):
		case among(args[i+1].text, findActions) && !among(primary, findPatterns): // some test that takes no value
		default:
			if i++; hasAnyPrefix(primary, "-fprint -fls") {
				c.write(byRedirect, args[i])
			}
		}
	}
}

// execCommand gives the words of -exec up to its ";" or "{} +", and reports whether it may have such an end.
func execCommand(args []word) (command []word, terminated bool) {
	for i, arg := range args {
		if arg.text == ";" || arg.text == "+" && i > 0 && args[i-1].text == "{}" {
			return args[:i], true
		}
	}
	return args, slices.ContainsFunc(args, mayTerminate)
}

// mayTerminate reports whether some find could take w for the end of -exec. BusyBox's and BSD's are laxer than GNU's.
func mayTerminate(w word) bool {
	return !w.known() || w.guess || w.glob || w.text == "+" || strings.HasPrefix(w.text, ";")
}

// selects reports whether the primary that starts args leaves out a good part of the data.
func selects(args []word) bool {
	switch primary := args[0].text; {
	case len(args) == 1:
		return primary != hole && !among(primary, findUnselective)
	case primary == "-type":
		return !among(args[1].text, "f d")
	case among(primary, "-name -iname -path"):
		return args[1].text != "*"
	default:
		return !among(primary, findUnselective)
	}
}

// findItem returns a word that stands for the files found, under the root where changes would matter most.
func (c *call) findItem(run findRun) word {
	worst := word{}
	for i, root := range run.roots {
		item := word{text: root.text + "/" + hole, from: listed, glob: root.glob}
		if everything := (word{text: root.text + "/*", from: listed, glob: true}); !run.selective && root.text != "" && c.w.wipeClass(everything) != nil {
			return everything
		}
		if i == 0 || c.w.placeOf(item) != ordinary {
			worst = item
		}
	}
	return worst
}
