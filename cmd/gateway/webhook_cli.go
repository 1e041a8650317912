package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hermesgw/hermes/internal/webhook"
)

const testTimeout = 10 * time.Second

func webhookCommand() *cobra.Command {
	list := &cobra.Command{Use: "list", Aliases: []string{"ls"}, Short: "List the routes", Args: cobra.NoArgs}
	listJSON := list.Flags().Bool("json", false, "print JSON")
	list.RunE = func(*cobra.Command, []string) error { return listRoutes(*listJSON) }

	remove := &cobra.Command{Use: "remove NAME", Aliases: []string{"rm"}, Short: "Remove a subscription", Args: exactly(1)}
	remove.RunE = func(_ *cobra.Command, args []string) error {
		r, err := findRoute(args[0])
		if err == nil {
			_, err = call(unsubscribeOp, r.Name)
		}
		if err == nil {
			fmt.Printf("Removed the route %s.\n", r.Name)
		}
		return err
	}

	test := &cobra.Command{Use: "test NAME", Short: "Send a signed event to a route of the running gateway", Args: exactly(1)}
	payload := test.Flags().String("payload", `{"test": true, "message": "A test of this webhook"}`, "the event's JSON")
	event := test.Flags().String("event", "", "the event's name (default: the route's first, or test)")
	test.RunE = func(_ *cobra.Command, args []string) error { return testRoute(args[0], *event, *payload) }

	log := &cobra.Command{Use: "log NAME", Short: "Show a route's latest answers and failures", Args: exactly(1)}
	logJSON := log.Flags().Bool("json", false, "print JSON")
	log.RunE = func(_ *cobra.Command, args []string) error { return showOutcomes(args[0], *logJSON) }
	return group("webhook", "Let other services start turns and send messages", subscribeCommand(), list, remove, test, log)
}

func subscribeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "subscribe NAME", Aliases: []string{"add"}, Short: "Add or replace a route; it works at once", Args: exactly(1)}
	var r webhook.Route
	flags := cmd.Flags()
	flags.StringVar(&r.Prompt, "prompt", "", `the template, with {a.b} for a field of the payload and \n for a new line`)
	flags.StringSliceVar(&r.Events, "events", nil, "the events to take, such as issues,push (default: all)")
	flags.StringSliceVar(&r.Skills, "skills", nil, "the skills to load")
	flags.StringVar(&r.Description, "description", "", "a note for the list")
	flags.StringVar(&r.Secret, "secret", "", "the signing secret (default: the route's present one, or a new one)")
	flags.StringVar(&r.Deliver, "deliver", "log", "where answers go: log, a platform, or PLATFORM:CHAT")
	flags.StringVar(&r.ChatID, "deliver-chat-id", "", "the chat on that platform (default: its home)")
	flags.BoolVar(&r.DeliverOnly, "deliver-only", false, "send the filled template itself, without the model")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		r.Name, r.Prompt = routeName(args[0]), strings.ReplaceAll(r.Prompt, `\n`, "\n")
		r.Events, r.Skills = trimmed(r.Events), trimmed(r.Skills)
		saved, err := call(subscribeOp, r)
		if err == nil {
			fmt.Printf("%s  Secret:  %s\nGive the service the URL and the secret. To try it: hermes webhook test %s\n", saved.text(), saved.Secret, saved.Name)
		}
		return err
	}
	return cmd
}

func routeName(typed string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(typed)), " ", "-")
}

func trimmed(items []string) (kept []string) {
	for _, item := range items {
		if item = strings.TrimSpace(item); item != "" {
			kept = append(kept, item)
		}
	}
	return kept
}

func (r routeInfo) text() string {
	deliver, role := cmp.Or(r.Target(), "log"), r.Role
	if r.DeliverOnly {
		deliver, role = deliver+", without the model", ""
	} else if len(r.Toolsets) > 0 {
		role += " with " + strings.Join(r.Toolsets, ", ")
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%s (%s)\n", plainText(r.Name), r.Source)
	for _, row := range [][2]string{
		{"About:", r.Description}, {"URL:", r.URL}, {"Events:", cmp.Or(strings.Join(r.Events, ", "), "all")},
		{"Deliver:", deliver}, {"Runs as:", role}, {"Off:", r.Problem},
	} {
		if row[1] != "" {
			fmt.Fprintf(&text, "  %-8s %s\n", row[0], plainText(row[1]))
		}
	}
	if r.Waiting > 0 {
		fmt.Fprintf(&text, "  Waiting: %d\n", r.Waiting)
	}
	return text.String()
}

func listRoutes(asJSON bool) error {
	all, err := look(routesOp, none{})
	if err != nil {
		return err
	}
	for i := range all {
		all[i].Secret = ""
	}
	if asJSON {
		return printJSON(all)
	}
	if len(all) == 0 {
		fmt.Println("There are no routes. Add one with `hermes webhook subscribe NAME`.")
	}
	for _, r := range all {
		fmt.Print(r.text())
	}
	return nil
}

func findRoute(typed string) (routeInfo, error) {
	all, err := look(routesOp, none{})
	if err != nil {
		return routeInfo{}, err
	}
	for _, name := range []string{typed, routeName(typed)} {
		if i := slices.IndexFunc(all, func(r routeInfo) bool { return r.Name == name }); i >= 0 {
			return all[i], nil
		}
	}
	return routeInfo{}, webhook.UnknownRoute(typed)
}

func testRoute(name, event, payload string) error {
	r, err := findRoute(name)
	if err != nil {
		return err
	}
	if r.Problem != "" {
		return fmt.Errorf("the route %s is off: %s", r.Name, r.Problem)
	}
	request, err := http.NewRequest(http.MethodPost, r.URL, strings.NewReader(payload))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("X-GitHub-Event", cmp.Or(event, append(r.Events, "test")[0]))
	webhook.Sign(request.Header, r.Secret, []byte(payload))
	response, err := (&http.Client{Timeout: testTimeout, Transport: &http.Transport{}}).Do(request) // through no proxy
	if err != nil {
		return fmt.Errorf("%w; start the gateway, or restart it if webhooks were off when it started", err)
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(io.LimitReader(response.Body, 4096)) // the status is the result
	result := response.Status + " " + plainText(strings.TrimSpace(string(answer)))
	if response.StatusCode >= http.StatusMultipleChoices {
		return errors.New(result)
	}
	fmt.Println(result)
	if response.StatusCode == http.StatusAccepted && !r.Delivers() {
		fmt.Printf("For the answer: hermes webhook log %s\n", r.Name)
	}
	return nil
}

func showOutcomes(name string, asJSON bool) error {
	r, err := findRoute(name)
	if err != nil {
		return err
	}
	all, err := look(outcomesOp, r.Name)
	switch {
	case err != nil:
		return err
	case asJSON:
		return printJSON(all)
	}
	for _, o := range all {
		if o.Failure != "" {
			o.Answer = "Failed: " + o.Failure
		}
		fmt.Println(o.At.Local().Format(time.DateTime))
		for line := range strings.SplitSeq(o.Answer, "\n") {
			fmt.Println("  " + plainText(line))
		}
	}
	fmt.Printf("Ended lately: %d. Waiting: %d.\n", len(all), r.Waiting)
	return nil
}
