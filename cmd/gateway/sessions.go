package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/hermesgw/hermes/gateway"
	"github.com/hermesgw/hermes/internal/agent"
	"github.com/hermesgw/hermes/internal/control"
	"github.com/hermesgw/hermes/internal/llm"
	"github.com/hermesgw/hermes/internal/store"
)

const (
	listSessionsOp  = control.Op[none, []session]("sessions list")
	readSessionOp   = control.Op[string, []llm.Message]("sessions read")
	deleteSessionOp = control.Op[string, none]("sessions delete")
)

// A session is a conversation that has a history, present or put aside.
type session struct {
	ID       string        `json:"id"`
	Source   string        `json:"source"`
	Title    string        `json:"title,omitempty"`
	Length   int           `json:"message_count"`
	Messages []llm.Message `json:"messages,omitempty"` // in an export
}

func (a admin) handleSessions(h control.Handlers) {
	listSessionsOp.Handle(h, func(none) ([]session, error) {
		all := []session{}
		err := a.db.View(func(tx *store.Tx) {
			for id, length := range agent.Histories(tx) {
				source, _, _ := strings.Cut(id, "/")
				all = append(all, session{ID: id, Source: source, Title: gateway.Title(tx, id), Length: length})
			}
		})
		return all, err
	})
	readSessionOp.Handle(h, func(id string) (messages []llm.Message, err error) {
		err = a.db.View(func(tx *store.Tx) { messages = agent.History(tx, id) })
		return messages, err
	})
	deleteSessionOp.Handle(h, func(id string) (none, error) {
		d, release, err := a.borrowDaemon()
		if err != nil {
			return none{}, err
		}
		defer release()
		var refusal error
		err = a.db.Update(func(tx *store.Tx) { refusal = d.gateway.Erase(tx, id) })
		return none{}, cmp.Or(err, refusal)
	})
}

func sessionsCommand() *cobra.Command {
	var source, id string
	var asJSON, sure bool
	list := &cobra.Command{
		Use: "list", Short: "List the conversations that have a history, with those put aside", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return listSessions(source, asJSON) },
	}
	list.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	export := &cobra.Command{
		Use: "export FILE", Short: "Write conversations to a new file, one on each line as JSON; - is standard output", Args: exactly(1),
		RunE: func(_ *cobra.Command, args []string) error { return exportSessions(args[0], source, id) },
	}
	export.Flags().StringVar(&id, "session-id", "", "only the conversation with this `ID`")
	for _, cmd := range []*cobra.Command{list, export} {
		cmd.Flags().StringVar(&source, "source", "", "only those of this `PLATFORM`")
	}
	remove := &cobra.Command{
		Use: "delete ID", Short: "Erase a conversation's history and session approvals; its files and memory stay", Args: exactly(1),
		RunE: func(_ *cobra.Command, args []string) error {
			if !sure {
				return usagef("this cannot be undone; add --yes to erase the conversation")
			}
			_, err := call(deleteSessionOp, args[0])
			if err == nil {
				fmt.Println("The conversation is erased.")
			}
			return err
		},
	}
	remove.Flags().BoolVarP(&sure, "yes", "y", false, "confirm it, as is required")
	return group("sessions", "List, export and erase the gateway's conversations", list, export, remove)
}

// findSessions takes "" for any source, and for any id.
func findSessions(source, id string) ([]session, error) {
	all, err := look(listSessionsOp, none{})
	return slices.DeleteFunc(all, func(s session) bool {
		return source != "" && !strings.EqualFold(s.Source, source) || id != "" && s.ID != id
	}), err
}

func listSessions(source string, asJSON bool) error {
	found, err := findSessions(source, "")
	switch {
	case err != nil:
		return err
	case asJSON:
		return printJSON(found)
	case len(found) == 0:
		fmt.Println("There are no conversations.")
		return nil
	}
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "ID\tMESSAGES\tTITLE")
	for _, s := range found {
		fmt.Fprintf(w, "%s\t%d\t%s\n", s.ID, s.Length, plainText(s.Title))
	}
	return w.Flush()
}

func exportSessions(path, source, id string) error {
	found, err := findSessions(source, id)
	switch {
	case err != nil:
		return err
	case len(found) == 0:
		return errors.New("there is no such conversation to export; `hermes sessions list` shows them")
	case path == "-":
		return writeSessions(os.Stdout, found)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return fmt.Errorf("name a new file in a folder that you can write: %w", err)
	}
	if err := errors.Join(writeSessions(file, found), file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

// writeSessions holds one history at a time.
func writeSessions(w io.Writer, sessions []session) (err error) {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	for _, s := range sessions {
		if s.Messages, err = call(readSessionOp, s.ID); err != nil {
			return err
		}
		s.Length = len(s.Messages)
		if err := encoder.Encode(s); err != nil {
			return err
		}
	}
	return nil
}
