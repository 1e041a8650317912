package config

import (
	"cmp"
	"errors"
	"net/mail"
	"strings"
	"time"
	"unicode"
)

// Email configures the email adapter, which reports for itself what is missing.
type Email struct {
	Enabled                     bool // has an address or a password, and is not switched off
	Address, Username, Password string
	Aliases                     []string
	IMAP, SMTP                  MailServer
	CAFile, AuthservID          string
	PollInterval                time.Duration
	SkipAttachments             bool
}

// MailServer is where IMAP or SMTP is spoken.
type MailServer struct {
	Host     string
	Port     int
	Security string // "tls", "starttls", "plain", or empty to go by the port
}

var emailUser = idKind{readEmailAddress, "an address such as ann@example.com"}

// readEmailAddress also takes a pasted "Ann <ann@example.com>".
func readEmailAddress(s string) string {
	parsed, err := mail.ParseAddress(strings.TrimPrefix(s, "mailto:"))
	if err != nil || strings.HasPrefix(parsed.Address, "*@") || strings.ContainsFunc(parsed.Address, func(r rune) bool { return r > unicode.MaxASCII }) {
		return ""
	}
	return strings.ToLower(parsed.Address)
}

func (d *draft) emailTable() []*key {
	e := &d.Email
	on := func(leaf string) []string { return onPlatform("email", leaf, strings.ToUpper(leaf)) }
	return []*key{
		{names: onPlatform("email", "enabled"), field: boolean(&e.Enabled), def: "true", safe: "false", rare: true},
		{names: on("address"), field: text(&e.Address)},
		{names: names("EMAIL_PASSWORD"), field: password(&e.Password)},
		{names: on("username"), field: text(&e.Username), rare: true},
		{names: on("aliases"), field: list(&e.Aliases), rare: true},
		{names: on("imap_host"), field: text(&e.IMAP.Host), rare: true},
		{names: on("imap_port"), field: port(&e.IMAP.Port), def: "993", rare: true},
		{names: on("imap_security"), field: choice(&e.IMAP.Security, "tls", "starttls", "plain"), rare: true},
		{names: on("smtp_host"), field: text(&e.SMTP.Host), rare: true},
		{names: on("smtp_port"), field: port(&e.SMTP.Port), def: "587", rare: true},
		{names: on("smtp_security"), field: choice(&e.SMTP.Security, "tls", "starttls", "plain"), rare: true},
		{names: on("ca_file"), field: program(&e.CAFile), rare: true},
		{names: on("authserv_id"), field: text(&e.AuthservID), rare: true},
		{names: on("poll_interval"), field: seconds(&e.PollInterval), def: "15", rare: true},
		{names: onPlatform("email", "skip_attachments"), field: boolean(&e.SkipAttachments), safe: "true", rare: true},
	}
}

// password is a secret that a person may have chosen, so with spaces and in any script.
func password(dst *string) field {
	f := scalar(dst, func(s string) (string, error) {
		if strings.ContainsFunc(s, unicode.IsControl) {
			return "", errors.New("has a control character in it; paste it again")
		}
		return s, nil
	}, nil)
	f.show = secret(dst).show
	return f
}

// resolveEmail runs ahead of the rules that all platforms share.
func (l *loader) resolveEmail() {
	e, p := &l.Email, &l.email
	e.Enabled = e.Enabled && e.Address+e.Password != ""
	e.Aliases = l.readIDs(p, "aliases", e.Aliases, emailUser, "is ignored")
	if address := readEmailAddress(e.Address); address != "" && strings.ContainsAny(e.Address, "<:") {
		e.Address = address
	}
	// Anyone can write to an address, so pairing has to be chosen for email itself.
	p.dmBehavior = cmp.Or(p.dmBehavior, "ignore")
}
