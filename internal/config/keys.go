package config

// The lists where the answer "always" is saved.
const (
	AllowlistKey = "command_allowlist"
	OutsideKey   = "terminal.sandbox.outside"
)

// The keys that make a chat command ask first.
const (
	ConfirmSlashKey     = "approvals.destructive_slash_confirm"
	ConfirmMCPReloadKey = "approvals.mcp_reload_confirm"
)

// A key describes one setting. Decoding, the check for unknown names and
// Values all work from it.
type key struct {
	// names are the variables (upper case) and YAML paths that set it. The
	// first one that the user has set wins.
	names []string
	field field
	def   string // the default, as the user would write it
	// A malformed value is replaced by safe, or else by def. If the key is
	// strict no replacement is safe, and loading fails.
	safe   string
	strict bool
	rare   bool // listed by Values only when set
	// blankCounts makes "" in YAML a value, where it usually means "not set".
	blankCounts bool

	// What loading found.
	name      string // as the user wrote it; empty if unset
	source    string
	malformed bool
	shown     string // the value, before other keys had their say
}

// A draft is what the keys decode into: the Settings themselves, and the raw
// material for those that depend on several keys.
type draft struct {
	Settings
	chatDraft

	owners     []string
	dmBehavior string
	voice      voiceDraft

	model       modelSpec
	fallbacks   []*modelSpec
	declared    map[string]*modelSpec // providers.<id>
	providers   []provider
	modelIDs    []string // the provider that each of Models was written with
	mainProblem error    // why Models does not start with the main model

	search     searchDraft
	mcpServers []*mcpDraft
	toolsets   toolsetDraft
	budgets    map[string]*Budget // by role, and by person

	channels      []*channelDraft
	personalities []*personalityDraft

	backend                      backendDraft
	passthrough, credentialFiles []string
	blocklistEnabled             bool
	blocklistFiles               []string
}

// table lists every key, bound to its place in d.
func (d *draft) table(doc *document) []*key {
	a, t, sec := &d.Approvals, &d.Terminal, &d.Security
	keys := []*key{
		{names: names("GATEWAY_ALLOWED_USERS"), field: list(&d.Access.Allowed)},
		{names: names("GATEWAY_ALLOW_ALL_USERS"), field: boolean(&d.Access.AllowAll)},
		{names: names("GATEWAY_OWNERS"), field: list(&d.owners)},
		{names: names("unauthorized_dm_behavior", "gateway.unauthorized_dm_behavior"),
			field: choice(&d.dmBehavior, "pair", "ignore"), def: "pair", safe: "ignore"},
	}
	keys = append(keys, d.chatTable(doc)...)
	keys = append(keys, d.channelTable(doc)...)
	keys = append(keys, d.voiceTable(doc)...)
	keys = append(keys, d.modelTable(doc)...)
	keys = append(keys, d.toolsetTable()...)
	keys = append(keys, d.budgetTable(doc)...)
	keys = append(keys, d.searchTable()...)
	keys = append(keys, d.backendTable()...)
	keys = append(keys, d.checkpointTable(doc)...)
	keys = append(keys, d.auditTable()...)
	keys = append(keys, d.cronTable()...)
	keys = append(keys, d.Upkeep.table()...)
	keys = append(keys, d.mcpTable(doc)...)
	keys = append(keys, d.httpTable(doc)...)
	return append(keys, []*key{
		{names: names("agent.max_turns"), field: count(&d.Agent.MaxTurns), def: "90"},
		{names: names("display.file_mutation_verifier"), field: boolean(&d.FileMutationVerifier), def: "true"},
		{names: doc.orShort("compression", "compression.enabled"), field: boolean(&d.Compression.Enabled), def: "true"},
		{names: names("compression.threshold"), field: fraction(&d.Compression.Threshold), def: "0.5"},
		{names: names("compression.protect_last_n"), field: count(&d.Compression.ProtectLast), def: "20"},
		{names: names("sessions.auto_prune"), field: boolean(&d.Sessions.AutoPrune), def: "true", safe: "false"},
		{names: names("sessions.retention_days"), field: limit(&d.Sessions.RetentionDays), def: "90", safe: "0"},
		{names: names("memory.memory_enabled"), field: boolean(&d.Memory.Enabled), def: "true", safe: "false"},
		{names: names("memory.user_profile_enabled"), field: boolean(&d.Memory.UserProfile), def: "true", safe: "false"},
		{names: names(MemoryOwnerKey), field: list(&d.Memory.Owner)},
		{names: names("AGENT_BROWSER_EXECUTABLE_PATH", "browser.executable_path"), field: program(&d.Browser.Path)},

		{names: names("approvals.mode"), field: choice(&a.Mode, "smart", "manual", "off"), def: "smart", safe: "manual"},
		{names: names("approvals.timeout"), field: seconds(&a.Timeout), def: "300"},
		{names: names("approvals.approvers"), field: choice(&a.Approvers, "self", "owners"), def: "self", safe: "owners"},
		{names: names("approvals.deny"), field: guardPatterns(&a.Deny), strict: true},
		{names: names("approvals.ask"), field: guardPatterns(&a.Ask), strict: true},
		{names: names("approvals.smart_policy"), field: text(&a.SmartPolicy)},
		{names: names("approvals.cron_mode"), field: approveOrDeny(&a.CronApprove), def: "deny"},
		{names: names("approvals.single_query_mode"), field: approveOrDeny(&a.SingleQueryApprove), def: "deny"},
		{names: names("approvals.unattended_mode"), field: approveOrDeny(&a.UnattendedApprove), def: "deny"},
		{names: names(ConfirmSlashKey), field: boolean(&a.ConfirmSlash), def: "true"},
		{names: names(ConfirmMCPReloadKey), field: boolean(&a.ConfirmMCPReload), def: "true"},
		{names: names(AllowlistKey), field: grantPatterns(&a.Allowlist)},
		{names: names("HERMES_YOLO_MODE"), field: boolean(&a.YOLO)},

		{names: names("TERMINAL_CWD", "terminal.cwd"), field: text(&t.Cwd)},
		{names: names("TERMINAL_TIMEOUT", "terminal.timeout"), field: seconds(&t.Timeout), def: "180"},
		{names: names("terminal.env_passthrough"), field: list(&d.passthrough)},
		{names: names("terminal.credential_files"), field: list(&d.credentialFiles)},
		{names: names("HERMES_WRITE_SAFE_ROOT"), field: pathList(&t.WriteSafeRoots), strict: true},
		{names: names("terminal.sandbox.enabled"), field: boolean(&t.Sandbox.Enabled), def: "true"},
		{names: names("terminal.sandbox.network"), field: choice(&t.Sandbox.Network, "open", "filtered", "none"), safe: "none"},
		{names: names("terminal.sandbox.read"), field: paths(&t.Sandbox.Read)},
		{names: names("terminal.sandbox.write"), field: paths(&t.Sandbox.Write)},
		{names: names("terminal.sandbox.sockets"), field: paths(&t.Sandbox.Sockets)},
		{names: names(OutsideKey), field: grantPatterns(&t.Sandbox.Outside)},

		{names: names("security.allow_private_urls"), field: boolean(&sec.AllowPrivateURLs)},
		{names: names("security.website_blocklist.enabled"), field: boolean(&d.blocklistEnabled), safe: "true"},
		{names: names("security.website_blocklist.domains"), field: list(&sec.Blocklist), strict: true},
		{names: names("security.website_blocklist.shared_files"), field: list(&d.blocklistFiles), strict: true},
		{names: names("security.tirith_enabled"), field: boolean(&sec.Tirith.Enabled), def: "true"},
		{names: names("security.tirith_path"), field: program(&sec.Tirith.Path), def: "tirith"},
		{names: names("security.tirith_timeout"), field: seconds(&sec.Tirith.Timeout), def: "5"},
		{names: names("security.tirith_fail_open"), field: boolean(&sec.Tirith.FailOpen), def: "true", safe: "false"},
	}...)
}

func names(all ...string) []string { return all }

// orShort adds a section's own name to all, if a single value stands in place
// of the section, as in "model: NAME".
func (d *document) orShort(section string, all ...string) []string {
	if e := d.paths[section]; e != nil && e.isScalar() {
		return append(all, section)
	}
	return all
}

func isVariable(name string) bool { return 'A' <= name[0] && name[0] <= 'Z' }
