package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/hermesgw/hermes/internal/config"
	"github.com/hermesgw/hermes/internal/tools/skills"
)

func skillsCommand() *cobra.Command {
	list := &cobra.Command{Use: "list", Short: "List the installed skills, and why any cannot be loaded", Args: cobra.NoArgs}
	asJSON := list.Flags().Bool("json", false, "print JSON")
	list.RunE = withSkills(func(library *skills.Library, _ *config.Settings, _ []string) error {
		return listSkills(library.List(), *asJSON)
	})

	install := &cobra.Command{Use: "install FOLDER_OR_GIT_URL", Short: "Scan a skill with Skills Guard, and install it", Args: exactly(1)}
	subfolder := install.Flags().String("path", "", "the skill's folder within the source")
	force := install.Flags().Bool("force", false, "install despite findings that are not severe")
	install.RunE = withSkills(func(library *skills.Library, settings *config.Settings, args []string) error {
		return installSkill(library, settings, skills.Source{Location: args[0], Subfolder: *subfolder}, *force)
	})

	remove := &cobra.Command{Use: "remove NAME", Aliases: []string{"uninstall"}, Short: "Delete a skill", Args: exactly(1)}
	remove.RunE = withSkills(func(library *skills.Library, _ *config.Settings, args []string) error {
		skill, err := library.Remove(args[0])
		if err == nil {
			fmt.Printf("Removed %s.\n", plainText(skill.Name))
		}
		return err
	})
	return group("skills", "List, install and remove skills", list, install, remove)
}

// skillFiles is the library as the command line uses it, which loads no skill.
func (a *app) skillFiles() *skills.Library {
	return skills.New(skills.Options{Dir: filepath.Join(a.home, "skills"), Redactor: a.redactor, Log: slog.New(slog.DiscardHandler)})
}

// withSkills runs a command on the files alone. A running gateway notices the change.
func withSkills(run func(*skills.Library, *config.Settings, []string) error) func(*cobra.Command, []string) error {
	return func(_ *cobra.Command, args []string) error {
		app, err := openApp(false)
		if err != nil {
			return err
		}
		if err := run(app.skillFiles(), app.config.Current(), args); err != nil {
			return errors.New(plainText(err.Error())) // it may quote a stranger's files
		}
		return nil
	}
}

func listSkills(all []skills.Skill, asJSON bool) error {
	if asJSON {
		return printJSON(append([]skills.Skill{}, all...))
	}
	if len(all) == 0 {
		fmt.Println("No skills are installed. Add one with `hermes skills install FOLDER_OR_GIT_URL`.")
		return nil
	}
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "NAME\tFOLDER\tDESCRIPTION")
	for _, s := range all {
		about := fmt.Sprintf("%.100s", cmp.Or(s.Description, "-"))
		if why := s.Unusable(); why != "" {
			about = "CANNOT BE LOADED: " + why
		}
		fmt.Fprintf(w, "%s\t%s\t%s\n", plainText(s.Name), plainText(s.Folder), plainText(about))
	}
	return w.Flush()
}

func installSkill(library *skills.Library, settings *config.Settings, from skills.Source, force bool) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	skill, findings, err := library.Install(ctx, from, force)
	for _, f := range findings {
		fmt.Fprintln(os.Stderr, plainText(f.String()))
	}
	if err != nil {
		return err
	}
	fmt.Printf("Installed %s.\n", skill.Name)
	if why := skill.Unusable(); why != "" {
		fmt.Printf("It cannot be loaded here: %s.\n", plainText(why))
	}
	const granted = "goes to the commands of every owner who loads it."
	for _, v := range skill.Variables {
		state := "is not passed: set it in .env, unless it is one of the gateway's own keys, which no skill gets."
		if _, ok := settings.SkillVariable(v.Name); ok {
			state = granted
		} else if settings.Source(v.Name) != "default" {
			state = "is one of the gateway's own keys or settings, so the skill will never get it."
		}
		fmt.Println("The variable", v.Name, state)
	}
	for _, f := range skill.Files {
		state := "is not passed: put it in HERMES_HOME, unless it is one of the gateway's own files, which no skill gets."
		if _, ok := settings.CredentialFile(f.Name); ok {
			state = granted
		}
		fmt.Println("The file", plainText(f.Name), state)
	}
	return nil
}
