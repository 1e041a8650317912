package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/hermesgw/hermes/internal/config"
	"github.com/hermesgw/hermes/platforms/terminal"
)

func modelCommand() *cobra.Command {
	w := &wizard{pending: config.Changes{}}
	cmd := &cobra.Command{
		Use: "model [[PROVIDER:]NAME]", Short: "Show the model, or choose another and check it", Args: cobra.MaximumNArgs(1),
		Long: "Show the model, or choose another, which is saved only if it answers.\n" +
			"Without a name, at a terminal, it asks for the provider, its key and the model.",
		Example: "  hermes model\n  hermes model anthropic:claude-sonnet-5-5",
	}
	cmd.Flags().BoolVar(&w.noCheck, "no-check", false, "save the model without trying it")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if w.app, err = openSettings(); err != nil {
			return err
		}
		w.ctx = cmd.Context()
		switch {
		case len(args) == 1:
			err = w.switchModel(args[0])
		case terminal.Interactive(os.Stdin, os.Stdout):
			v := newInterview(w)
			if v.askModel(); v.left {
				err = errors.New("it was stopped")
			}
		}
		if err != nil {
			return fmt.Errorf("nothing was saved: %w", err)
		}
		s, err := w.preview(nil)
		if err == nil && len(w.pending) > 0 {
			err = w.save()
		}
		if err != nil {
			return err
		}
		return showModels(s)
	}
	return cmd
}

func (w *wizard) switchModel(spec string) error {
	changes, err := w.config.Current().SwitchModel(spec)
	if err != nil {
		return usageError{err}
	}
	return w.acceptModel(changes)
}

func showModels(s *config.Settings) error {
	_, err := s.MainModel()
	for i, m := range s.Models {
		role := "Fallback"
		if i == 0 && err == nil {
			role = "Model"
		}
		fmt.Println(plainText(role + ": " + m.Name + " at " + s.ShowAddress(m.BaseURL)))
	}
	return err
}
