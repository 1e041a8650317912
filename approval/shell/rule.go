package shell

import (
	"strings"
	"sync"
)

// rule describes a program or one of its subcommands. Lists are space-separated. Every rule with a matching name applies.
type rule struct {
	names string

	// How its arguments parse.
	valued   string // options that take a value
	optional string // short options whose value, if any, is attached
	final    string // options after which all arguments are operands
	style    style

	// When it applies.
	with    string // only with one of these options
	without string // not with any of these
	operand string // only with one of these operands

	// What follows.
	class *Class
	host  string      // why it cannot work in the sandbox
	check func(*call) // for whatever the fields above cannot say
	sub   []rule      // rules for the first operand
}

// ruleIndex returns the rules by program. It is built on first use, as most starts of the binary classify nothing.
var ruleIndex = sync.OnceValue(func() map[string][]*rule {
	index := make(map[string][]*rule, 512)
	for _, table := range [][]rule{
		builtinRules(), launcherRules(), runnerRules(), shellRules(), interpreterRules(), toolRules(), fileRules(), diskRules(), sqlRules(),
		processRules(), serviceRules(), systemRules(), hermesRules(), networkRules(), containerRules(), gitRules(), cloudRules(),
	} {
		for i := range table {
			for name := range strings.FieldsSeq(table[i].names) {
				index[name] = append(index[name], &table[i])
			}
		}
	}
	return index
})

func (w *walker) rulesFor(name string) []*rule {
	if name != "" && strings.EqualFold(name, w.env.Program) {
		name = "hermes"
	}
	if rules, ok := w.rules[name]; ok {
		return rules
	}
	if family, _, ok := strings.Cut(name, "."); ok && family == "mkfs" {
		return w.rules[family]
	}
	if family := strings.TrimRight(name, "0123456789.-"); len(family) < len(name) && among(family, "python pypy perl ruby php lua node bash ksh zsh pip tclsh") {
		return w.rules[family]
	}
	return nil
}

// apply checks c, or the subcommand verb of it, by one rule.
func (c *call) apply(r *rule, verb string, args []word) {
	if len(args) == 1 && among(args[0].text, "--help --version -help") || !c.w.spend(len(args)) {
		return
	}
	c.verb, c.args, c.options = verb, args, r.parseInto(c.flags[:0], args)
	if !r.appliesTo(&c.options) {
		return
	}
	if r.class != nil {
		c.flag(r.class, "")
	}
	if r.host != "" && !c.onlyAsksForHelp(r) {
		c.w.needHost(r.host)
	}
	operands := c.operands // a check may change them
	if r.check != nil {
		r.check(c)
	}
	if r.sub != nil && len(operands) > 0 {
		c.applySub(r.sub, operands[0], operands[1:])
	}
}

func (r *rule) appliesTo(o *options) bool {
	return (r.with == "" || o.has(r.with)) && (r.without == "" || !o.has(r.without)) && (r.operand == "" || o.hasOperand(r.operand))
}

func (c *call) onlyAsksForHelp(r *rule) bool {
	return len(c.args) > 0 && c.args[len(c.args)-1].text == "--help" || r.sub != nil && (len(c.operands) == 0 || c.operand(0) == "help")
}

func (c *call) applySub(rules []rule, verb word, args []word) {
	if !verb.known() || verb.guess || verb.glob {
		c.flag(unknownEffect, "the subcommand is chosen at run time")
	}
	for i := range rules {
		if among(verb.text, rules[i].names) {
			c.apply(&rules[i], verb.text, args)
		}
	}
}
