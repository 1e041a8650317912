package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hermesgw/hermes/internal/config"
	"github.com/hermesgw/hermes/internal/control"
	"github.com/hermesgw/hermes/internal/redact"
	"github.com/hermesgw/hermes/pairing"
	"github.com/hermesgw/hermes/platforms/terminal"
)

// A wizard is one run of setup, with or without a person to ask.
type wizard struct {
	*app
	ctx            context.Context
	noCheck, claim bool
	// pending have passed their checks or came from flags, and are not saved yet.
	pending config.Changes
	links   []string // each sends the claim code that is put after it
}

func setupCommand() *cobra.Command {
	w, flags := &wizard{pending: config.Changes{}}, &setupFlags{}
	cmd := &cobra.Command{
		Use: "setup", Short: "Choose a model and platforms, check their keys, and get the owner's claim code", Args: cobra.NoArgs,
		Long: "Choose a model and platforms, check their keys, and get the owner's claim code.\n\n" +
			"At a terminal it asks, and keeps whatever you do not change. With any flag that gives an answer, or\n" +
			"without a terminal, it asks nothing: keys come from the environment, --env-file or --set.",
		Example: "  hermes setup\n  hermes setup --provider anthropic --platform telegram --env-file - <keys.env",
	}
	f := cmd.Flags()
	f.StringVar(&flags.provider, "provider", "", "the model's service, such as openrouter, openai or anthropic")
	f.StringVar(&flags.model, "model", "", "the model's `NAME`")
	f.StringVar(&flags.baseURL, "base-url", "", "the `ADDRESS` of a server of your own; its key, if any, is OWN_SERVER_API_KEY")
	f.StringSliceVar(&flags.platforms, "platform", nil, "the platforms that must work; by default, those that have credentials")
	f.StringVar(&flags.envFile, "env-file", "", "save the NAME=value lines of `FILE`, or of standard input for -")
	f.StringArrayVar(&flags.set, "set", nil, "save `NAME=VALUE`; other users can see a command line")
	quiet := f.Bool("non-interactive", false, "ask nothing, even at a terminal")
	f.BoolVar(&w.noCheck, "no-check", false, "save keys without trying them")
	f.BoolVar(&w.claim, "claim", false, "only give a new claim code, even if there is an owner")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if w.app, err = openSettings(); err != nil {
			return err
		}
		w.ctx, w.log = cmd.Context(), slog.New(slog.DiscardHandler)
		answered := slices.ContainsFunc([]string{"provider", "model", "base-url", "platform", "env-file", "set"}, f.Changed)
		switch {
		case w.claim && !answered:
			if !hasPlatform(w.config.Current()) {
				return errors.New("no platform is set up, so there is no bot to send a claim code to; run `hermes setup` first")
			}
		case answered || *quiet || !terminal.Interactive(os.Stdin, os.Stdout):
			err = w.follow(flags)
		default:
			err = newInterview(w).run()
		}
		if err != nil {
			return err
		}
		return w.finish()
	}
	return cmd
}

// preview gives the settings with the pending changes and more.
func (w *wizard) preview(more config.Changes) (*config.Settings, error) {
	all := maps.Clone(w.pending)
	maps.Copy(all, more)
	return w.config.Preview(all)
}

// adopt adds the variables that only this process's environment has, which a service would lack.
func adopt(s *config.Settings, c config.Changes, variables ...string) {
	for _, name := range variables {
		if value, saved := s.Variable(name); value != "" && !saved {
			c[name] = value
		}
	}
}

// refusal makes a failed check fit to show. Its advice to restart is meant for a running gateway.
func refusal(s *config.Settings, err error) error {
	text := redact.New(func() []string { return s.Secrets }).Values(err.Error())
	return errors.New(plainText(strings.NewReplacer(" and restart the gateway", "", "\n", "; ").Replace(text)))
}

// acceptModel makes the changes pending, if the main model answers with them.
func (w *wizard) acceptModel(c config.Changes) error {
	s, err := w.preview(c)
	if err != nil {
		return err
	}
	m, err := s.MainModel()
	if err != nil {
		return err
	}
	adopt(s, c, "HERMES_MODEL")
	for _, service := range s.Services() {
		if service.Serves(m) {
			adopt(s, c, service.KeyVariable, service.URLVariable)
		}
	}
	if !w.noCheck {
		fmt.Printf("Trying %s…\n", plainText(m.Name))
		ctx, cancel := context.WithTimeout(w.ctx, checkTimeout)
		defer cancel()
		if err := tryModel(ctx, m); err != nil {
			return refusal(s, err)
		}
		fmt.Printf("✓ %s answers.\n", plainText(m.Name))
	}
	maps.Copy(w.pending, c)
	return nil
}

// acceptChannel makes the changes pending, if the platform takes its credentials with them.
func (w *wizard) acceptChannel(ch channel, c config.Changes) error {
	s, err := w.preview(c)
	if err != nil {
		return err
	}
	for _, credential := range ch.credentials {
		adopt(s, c, credential.variable)
	}
	adopt(s, c, ch.carried...)
	var bot botAccount
	if !w.noCheck || ch.link != nil {
		if bot, err = ch.check(w.ctx, w.app, s); err != nil {
			return refusal(s, err)
		}
	}
	if !ch.enabled(s) {
		return fmt.Errorf("%s stays off: its credentials are missing, or a setting switches it off; `hermes config show` lists them", ch.title)
	}
	if bot.says != "" {
		fmt.Println("✓ " + plainText(strings.TrimSpace(bot.says+" "+bot.lacks)))
	}
	if bot.next != "" {
		fmt.Println(bot.next)
	}
	if bot.claimAt != "" {
		w.links = append(w.links, bot.claimAt)
	}
	maps.Copy(w.pending, c)
	return nil
}

// findLinks asks the platforms for their bots' names. The code works without a link too.
func (w *wizard) findLinks() {
	if s := w.config.Current(); s.Telegram.Enabled && !w.noCheck && len(w.links) == 0 {
		if bot, err := checkTelegram(w.ctx, w.app, s); err == nil {
			w.links = append(w.links, bot.claimAt)
		}
	}
}

func (w *wizard) save() error {
	copied, err := w.config.Save(w.pending)
	if copied != "" {
		fmt.Printf("Settings of the earlier model were cleared from config.yaml. %s still has them.\n", copied)
	}
	clear(w.pending)
	dotenv := filepath.Join(w.home, ".env")
	if info, missing := os.Lstat(dotenv); missing == nil && info.Mode().IsRegular() && info.Mode()&0o077 != 0 { // it needed no edit
		err = errors.Join(err, os.Chmod(dotenv, 0o600))
	}
	return err
}

// finish says what is left to do.
func (w *wizard) finish() error {
	s, err := w.preview(nil) // as a gateway would find them at its start
	if err != nil {
		return err
	}
	fmt.Printf("\nThe settings are in %s, with the keys in .env. `hermes doctor` checks them all.\n", w.home)
	for _, warning := range w.warnings(s) {
		fmt.Println(warning)
	}
	if len(s.Models) == 0 {
		fmt.Println("There is no model yet, so the agent cannot answer. Run `hermes setup` again to choose one.")
	}
	command := "hermes"
	if name := config.ProfileName(w.home); name != "" {
		command += " -p " + shellWord(name)
	}
	if !isDaemon(s) {
		fmt.Printf("\nNo platform is set up. To talk to the agent in this terminal, run:\n\n    %s\n", command)
		return nil
	}
	if hasPlatform(s) {
		if err := w.offerClaim(s); err != nil {
			return err
		}
	}
	if _, err := control.Dial(w.home); err == nil {
		fmt.Printf("\nThe gateway is running. If a platform has changed, run `%s gateway restart`.\n", command)
	} else {
		fmt.Printf("\nNext, start the gateway:\n\n    %s gateway run       # in this terminal\n    %[1]s gateway install   # or as a service, to keep it running\n", command)
	}
	return nil
}

func (w *wizard) offerClaim(s *config.Settings) error {
	people, err := call(listOp, none{})
	if err != nil {
		return err
	}
	named := ownerIsNamed(s, people)
	if named && !w.claim {
		fmt.Println("\nThe gateway has an owner. `hermes setup --claim` gives a code for another.")
		return nil
	}
	code, err := call(claimOp, none{})
	if err != nil {
		return err
	}
	fmt.Printf("\nTo become the owner, send the running bot this code in private. It works once, for %.0f hours, for whoever sends it:\n\n    %s\n", pairing.ClaimLifetime.Hours(), code)
	w.findLinks()
	for _, link := range w.links {
		fmt.Printf("\nOr open: %s%s\n", link, code)
	}
	if !named && len(s.Access.Owners) == 0 && (len(people.Approved) > 0 || !w.authorizer(nil).Rules().Empty()) {
		fmt.Println("\nThose who are listed or paired count as owners until then, and as members afterwards.")
	}
	return nil
}

// presentModel gives the service and name of the main model, or zeros.
func presentModel(s *config.Settings) (config.Service, string) {
	if len(s.Models) == 0 {
		return config.Service{}, ""
	}
	m, services := s.Models[0], s.Services()
	slices.Reverse(services) // a server of one's own may be at a provider's address
	if i := slices.IndexFunc(services, func(v config.Service) bool { return v.Serves(m) }); i >= 0 {
		return services[i], m.Name
	}
	return config.Service{}, m.Name
}

// suggestModel is the present model's name if it is from this service, and else the service's default.
func suggestModel(s *config.Settings, from config.Service) string {
	var name string
	if len(s.Models) > 0 && from.Serves(s.Models[0]) {
		name = s.Models[0].Name
	}
	return cmp.Or(name, from.DefaultModel)
}

// ownServer is the user's own server at an address, and whether a saved key was meant for that.
func ownServer(s *config.Settings, address string) (own config.Service, sameServer bool, err error) {
	services := s.Services()
	own = services[len(services)-1]
	if u, err := url.Parse(address); err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" || u.User != nil {
		return own, false, errors.New("the address must be like http://localhost:11434/v1, with no password in it")
	}
	sameServer = own.URL == "" || own.Serves(config.Model{BaseURL: address})
	own.URL = address
	return own, sameServer, nil
}
