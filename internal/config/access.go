package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Access says who may talk to the gateway.
type Access struct {
	AllowAll bool
	Allowed  []string
	// Owners holds "platform:id" entries. If the user tried to name owners and
	// no entry is valid, it holds NoOwner, so that it is never empty by mistake.
	Owners    []string
	Platforms map[string]PlatformAccess
}

// NoOwner is an entry of Access.Owners that matches nobody.
const NoOwner = "nobody:nobody"

// PlatformAccess says who may talk on one platform.
type PlatformAccess struct {
	AllowAll bool
	Allowed  []string
	// GroupUsers may talk in groups only. Any member of GroupChats may talk
	// there. In both, "*" stands for all.
	GroupUsers, GroupChats []string
	// PairStrangers is whether an unknown sender's DM gets a pairing code.
	PairStrangers bool
	// Roles are the ids of the Discord roles whose holders may talk.
	Roles []string
}

func (l *loader) resolveAccess() {
	const notAnAccount = "is ignored: write it as telegram:123456789"
	owners := l.byName["GATEWAY_OWNERS"]
	l.ownersNamed = l.ownersNamed || owners.source != ""
	l.Access.Owners = l.keepValid(owners, l.owners, l.readAccount, notAnAccount)
	l.Memory.Owner = l.keepValid(l.byName[MemoryOwnerKey], l.Memory.Owner, l.readAccount, notAnAccount)
	for _, p := range l.platforms() {
		l.resolvePlatform(p)
	}
	l.discord.Roles = l.keepValid(l.byName["DISCORD_ALLOWED_ROLES"], l.discord.Roles, discordRole.read, "admits nobody: it must be "+discordRole.form)
	l.resolveSharedAllowlist()
	l.resolveWhatsAppDMs()
	l.Access.Platforms = map[string]PlatformAccess{}
	for _, p := range l.platforms() {
		l.Access.Platforms[p.name] = p.PlatformAccess
	}

	// With no owner named everyone on an allowlist is one, so a failed attempt
	// must not leave the list empty.
	if l.ownersNamed && len(l.Access.Owners) == 0 {
		l.Access.Owners = []string{NoOwner}
		l.warnf("no valid owner is named, so an allowlist makes nobody an owner; set GATEWAY_OWNERS=telegram:YOUR_ID")
	}
}

// resolveSharedAllowlist gives an id that is plainly one platform's to that
// platform alone: the digits of a phone number may be a stranger's id elsewhere.
func (l *loader) resolveSharedAllowlist() {
	ids := takeStar(l.Access.Allowed, &l.Access.AllowAll)
	l.Access.Allowed = nil
	l.keepValid(l.byName["GATEWAY_ALLOWED_USERS"], ids, func(written string) string {
		if number(written) != "" {
			l.Access.Allowed = append(l.Access.Allowed, written)
			return written
		}
		for _, p := range l.platforms() {
			if id := p.user.read(written); id != "" {
				p.Allowed = append(p.Allowed, id)
				return id
			}
		}
		return ""
	}, "admits nobody: it must be an id or a phone number, not a name")
}

// resolveWhatsAppDMs asks for pairing to be chosen on WhatsApp itself, since on
// a personal number the codes would go to friends.
func (l *loader) resolveWhatsAppDMs() {
	p, policy := &l.whatsApp, l.byName["WHATSAPP_DM_POLICY"]
	if l.setting(p, "unauthorized_dm_behavior").source == "" {
		p.PairStrangers = l.dmPolicy == "pairing"
		p.dmBehavior = "ignore" // for Values
		if p.PairStrangers {
			p.dmBehavior = "pair"
		}
	}
	isOpen := p.AllowAll || l.Access.AllowAll
	switch {
	case l.dmPolicy == "disabled":
		p.NoDMs = true
	case l.dmPolicy == "allowlist" && isOpen:
		p.NoDMs = true
		l.warnAbout(policy, "cannot hold while everyone is allowed, so WhatsApp DMs are switched off; remove one of the two")
	case l.dmPolicy != "open" || isOpen:
	case l.hasWhatsAppGroups() || l.byName["WHATSAPP_ALLOW_ALL_USERS"].source != "":
		l.warnAbout(policy, "is taken as allowlist; to admit everyone, in groups too, set WHATSAPP_ALLOW_ALL_USERS=true")
	default:
		p.AllowAll = true
		l.warnAbout(policy, "lets anyone who writes to the number talk to the agent as a guest")
	}
}

func (l *loader) setting(p *platformDraft, leaf string) *key { return l.byName[p.name+"."+leaf] }

// readIDs keeps the entries of one of p's lists that are ids, or *.
func (l *loader) readIDs(p *platformDraft, leaf string, entries []string, kind idKind, effect string) []string {
	return l.keepValid(l.setting(p, leaf), entries, func(s string) string {
		if s == "*" {
			return s
		}
		return kind.read(s)
	}, effect+": it must be "+kind.form)
}

func (l *loader) resolvePlatform(p *platformDraft) {
	const nobody = "admits nobody"
	p.Allowed = takeStar(l.readIDs(p, "allow_from", p.Allowed, p.user, nobody), &p.AllowAll)
	p.GroupUsers = l.readIDs(p, "group_allow_from", p.GroupUsers, p.user, nobody)
	p.GroupChats = l.readIDs(p, "group_allowed_chats", p.GroupChats, p.chat, nobody)
	p.dmBehavior = cmp.Or(p.dmBehavior, l.dmBehavior)
	p.PairStrangers = p.dmBehavior == "pair"

	admins, groupAdmins := l.setting(p, "allow_admin_from"), l.setting(p, "group_allow_admin_from")
	for _, id := range l.keepValid(admins, p.admins, p.user.read, "is ignored: it must be "+p.user.form) {
		if owner := p.name + ":" + id; !slices.Contains(l.Access.Owners, owner) {
			l.Access.Owners = append(l.Access.Owners, owner)
		}
	}
	if len(p.groupAdmins) > 0 {
		l.warnAbout(groupAdmins, "names no owners, since an owner is one in every chat; use GATEWAY_OWNERS")
	}
	if len(p.admins)+len(p.groupAdmins) > 0 || admins.malformed || groupAdmins.malformed {
		l.ownersNamed = true
	}
}

// keepValid returns the entries as read has them, and warns once about those
// for which it gives "". Only a @username is quoted: anything else might be a
// misplaced secret.
func (l *loader) keepValid(k *key, entries []string, read func(string) string, problem string) []string {
	var kept []string
	first := -1
	for i, e := range entries {
		if id := read(e); id != "" {
			kept = append(kept, id)
		} else if first < 0 {
			first = i
		}
	}
	if first < 0 {
		return kept
	}
	k.shown = list(&kept).show()
	which := fmt.Sprintf("entry %d", first+1)
	if strings.HasPrefix(entries[first], "@") {
		which += " (" + entries[first] + ")"
	}
	if others := len(entries) - len(kept) - 1; others > 0 {
		which += fmt.Sprintf(", like %d more,", others)
	}
	if words := strings.Fields(strings.ReplaceAll(entries[first], ";", " ")); len(words) > 1 && read(words[0]) != "" {
		problem += "; put commas between entries"
	}
	l.warnAbout(k, which+" "+problem)
	return kept
}

// takeStar turns a * in a list into a flag.
func takeStar(ids []string, all *bool) []string {
	*all = *all || slices.Contains(ids, "*")
	return slices.DeleteFunc(ids, func(id string) bool { return id == "*" })
}

// readAccount gives "platform:id", or "" if the text is none.
func (l *loader) readAccount(s string) string {
	platform, id, _ := strings.Cut(s, ":")
	platform, id = strings.ToLower(strings.TrimSpace(platform)), strings.TrimSpace(id)
	known := hasWord(otherPlatforms, platform)
	for _, p := range l.platforms() {
		if p.name == platform {
			id, known = p.user.read(id), true
		}
	}
	if !known || id == "" || id == "*" {
		return ""
	}
	return platform + ":" + id
}
