package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/hermesgw/hermes/internal/config"
)

func configCommand() *cobra.Command {
	show := &cobra.Command{Use: "show", Short: "Print each setting and its source, with secrets masked", Args: cobra.NoArgs}
	showJSON := show.Flags().Bool("json", false, "print JSON")
	show.RunE = func(*cobra.Command, []string) error { return showConfig(*showJSON) }

	get := &cobra.Command{
		Use: "get KEY", Short: "Print a setting, or those of a section", Args: exactly(1),
		Long: "Print a setting, or those of a section, with secrets masked.\nThe source of a single value goes to standard error.",
	}
	getJSON := get.Flags().Bool("json", false, "print JSON")
	get.RunE = func(_ *cobra.Command, args []string) error { return getConfig(args[0], *getJSON) }

	check := &cobra.Command{
		Use: "check", Short: "Say whether the settings load, and what is wrong in them", Args: cobra.NoArgs,
		Long: "Say whether the settings load, and what is wrong in them. It uses no network.\n" +
			"The exit code is 0 if all is well, 1 if the gateway would not start, and 3 if it would start with warnings.",
		RunE: func(*cobra.Command, []string) error { return checkConfig() },
	}

	path := &cobra.Command{Use: "path", Short: "Print the path of config.yaml", Args: cobra.NoArgs}
	dotenv := path.Flags().Bool("env", false, "that of .env instead")
	path.RunE = func(*cobra.Command, []string) error {
		home, err := config.Home()
		if err == nil {
			fmt.Println(filepath.Join(home, settingsFile(*dotenv)))
		}
		return err
	}
	return group("config", "Read and change the settings", show, get, configSetCommand(), configUnsetCommand(), configEditCommand(), check, path, migrateCommand())
}

func settingsFile(dotenv bool) string {
	if dotenv {
		return ".env"
	}
	return "config.yaml"
}

// openSettings is openApp, with the way out of a broken file.
func openSettings() (*app, error) {
	app, err := openApp(false)
	if err != nil {
		return nil, withWayToEdit(err)
	}
	return app, nil
}

const wayToEdit = "`hermes config edit` opens config.yaml; add --env for .env"

func withWayToEdit(broken error) error { return fmt.Errorf("%w (%s)", broken, wayToEdit) }

func showConfig(asJSON bool) error {
	app, err := openSettings()
	if err != nil {
		return err
	}
	settings := app.config.Current()
	printNotes(app.warnings(settings))
	return printValues(settings.Values(), asJSON)
}

func printValues(values []config.Value, asJSON bool) error {
	if asJSON {
		return printJSON(values)
	}
	out := bufio.NewWriter(os.Stdout)
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "SETTING\tSOURCE\tVALUE")
	for _, v := range values {
		fmt.Fprintf(w, "%s\t%s\t%s\n", plainText(v.Key), v.Source, plainText(v.Value))
	}
	return errors.Join(w.Flush(), out.Flush())
}

func getConfig(name string, asJSON bool) error {
	app, err := openSettings()
	if err != nil {
		return err
	}
	values, err := app.config.Current().Get(name)
	switch {
	case err != nil:
		return err
	case asJSON || len(values) > 1:
		return printValues(values, asJSON)
	}
	fmt.Println(plainText(values[0].Value))
	printNotes([]string{"(" + values[0].Key + ", from " + values[0].Source + ")"})
	return nil
}

func checkConfig() error {
	app, err := openSettings()
	if err != nil {
		return err
	}
	s := app.config.Current()
	problems := slices.Concat(s.Warnings, serverWarnings(s))
	if len(s.Models) == 0 {
		problems = append(problems, s.ModelProblem)
	}
	// A guard that was switched off on purpose, or a key left by Hermes Agent, is no mistake.
	for _, line := range slices.Concat(problems, app.bypasses(s), unsupportedLine(s)) {
		fmt.Println(plainText(line))
	}
	if len(problems) > 0 {
		return exitError{3, fmt.Errorf("the gateway would start, with warnings: %d", len(problems))}
	}
	fmt.Println("The settings are in order.")
	return nil
}
