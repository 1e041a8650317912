package shell

import (
	"slices"
	"strings"
)

const hermesValued = "-p -m --profile --model --home"

func hermesRules() []rule {
	// What is not known to only read, changes something.
	admin := func(readOnly string) func(*call) {
		return func(c *call) {
			hidden := len(c.operands) > 1 && strings.HasPrefix(c.args[0].text, "-") // the first operand may be that flag's value
			if hidden || len(c.operands) > 0 && !among(c.operand(0), readOnly+" help") || c.has("--apply") {
				c.flag(hermesAdmin, "")
			}
		}
	}
	return []rule{
		{names: "gateway hermes-gateway", operand: "run", check: runsGateway},
		{names: "hermes", valued: hermesValued, check: hermes, sub: []rule{
			{names: "gateway", valued: "-p --profile", without: "-h --help", check: hermesGateway},
			{names: "run", check: runsGateway},
			{names: "update", without: "--check", class: updateGateway},
			{names: "uninstall", class: stopGateway},
			{names: "setup login logout model whatsapp import", class: hermesAdmin},
			{names: "doctor", with: "--ack --fix", class: hermesAdmin},
			{names: "restore", without: "--check", class: hermesAdmin},
			{names: "config", check: admin("show get path env-path check")},
			{names: "approvals", valued: "--days --min-count --limit --db --apply", check: admin("test suggest list")},
			{names: "pairing cron mcp skills tools auth profile plugins webhook sessions", check: admin("list ls status show search test")},
		}},
	}
}

func hermes(c *call) {
	if c.has("--version -V") || among(c.operand(0), "version help completion") {
		return
	}
	if !slices.ContainsFunc(c.args, func(w word) bool { return among(w.text, "--help -h") }) {
		c.w.needHost(hermesHome)
	}
	if slices.ContainsFunc(c.args, func(w word) bool { return w.text == "--yolo" }) {
		c.flag(hermesAdmin, "--yolo")
	}
	// A subcommand's flag may stand before it, with a value that is then taken for the subcommand.
	if len(c.operands) > 1 && slices.ContainsFunc(c.flags, func(o option) bool { return !among(o.name, hermesValued+" -q --query -z --oneshot -h --help --yolo") }) {
		c.flag(hermesAdmin, "a flag stands before the subcommand")
	}
}

func hermesGateway(c *call) {
	switch verb := c.operand(0); {
	case among(verb, "stop restart uninstall"), c.has("--replace"):
		c.flag(stopGateway, "")
	case among(verb, "install setup"):
		c.flag(hermesAdmin, "")
	case strings.Contains(verb, hole):
		c.flag(stopGateway, "the verb is chosen at run time")
	case verb == "status":
		c.out.traits |= gatewayPID
	case verb == "" || verb == "run":
		runsGateway(c)
	}
}

func runsGateway(c *call) {
	if c.w.detached {
		c.flag(detachGateway, "")
	}
}
