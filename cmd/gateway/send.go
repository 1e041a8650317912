package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/hermesgw/hermes/internal/control"
	"github.com/hermesgw/hermes/platforms"
)

const (
	sendOp = control.Op[outgoing, none]("send")

	sendWait    = 25 * time.Second
	maxSendText = 1 << 20
)

type outgoing struct {
	Platform, Address string
	Text              string
	Files             []string // absolute
}

func sendCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "send --to PLATFORM[:CHAT[:THREAD]] [--file FILE] [TEXT]", Short: "Post a message or a file, without the model",
		Long: "Post Markdown to a chat, or to the platform's home if no chat is named. The text comes from the\n" +
			"arguments, else from --file, else from standard input. A line MEDIA:path attaches a file, and so does\n" +
			"--file when there is other text or the file is not text.\n\nExit status: 0 sent, 1 failed, 2 usage.",
	}
	to := cmd.Flags().StringP("to", "t", "", "where to send")
	file := cmd.Flags().StringP("file", "f", "", "read the message from this file, or attach it")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		platform, address, _ := strings.Cut(strings.TrimSpace(*to), ":")
		if platform == "" {
			return usagef("say where to send, as in: hermes send --to telegram 'Backup done'")
		}
		out, err := compose(strings.Join(args, " "), *file)
		if err != nil {
			return err
		}
		out.Platform, out.Address = strings.ToLower(platform), address
		if _, err = call(sendOp, out); err == nil {
			fmt.Println("Sent.")
		}
		return err
	}
	return cmd
}

func compose(text, file string) (out outgoing, err error) {
	switch {
	case text != "" && file != "":
		out.Files = []string{file}
	case text == "" && (file != "" || !term.IsTerminal(int(os.Stdin.Fd()))):
		if text, err = readMessage(file); errors.Is(err, errNotText) && file != "" && file != "-" {
			out.Files = []string{file}
		} else if err != nil {
			return out, err
		}
	}
	text, marked := platforms.CutMedia(text)
	out.Text, out.Files = text, append(out.Files, marked...)
	if strings.TrimSpace(out.Text) == "" && len(out.Files) == 0 {
		return out, usagef("there is nothing to send; give text, --file or standard input")
	}
	for i, path := range out.Files {
		if rest, ok := strings.CutPrefix(path, "~/"); ok {
			path = filepath.Join(userHome("~"), rest)
		}
		if out.Files[i], err = filepath.Abs(path); err != nil {
			return out, err
		}
	}
	return out, nil
}

var errNotText = errors.New("the input is not text of at most 1 MiB; attach it with --file")

func readMessage(file string) (string, error) {
	input := os.Stdin
	if file != "" && file != "-" {
		opened, err := os.Open(file)
		if err != nil {
			return "", err
		}
		defer opened.Close()
		input = opened
	}
	data, err := io.ReadAll(io.LimitReader(asText(input), maxSendText+1))
	if err == nil && (len(data) > maxSendText || !utf8.Valid(data) || bytes.Contains(data, []byte{0})) {
		return "", errNotText
	}
	return string(data), err
}

func (a admin) send(out outgoing) (none, error) {
	if a.checkPlatform(out.Platform) != nil {
		return none{}, errors.New("--to must start with a platform: " + strings.Join(channelNames(channels()), ", "))
	}
	if a.daemon == nil && out.Platform == "whatsapp" {
		return none{}, errors.New("only a running gateway can send on WhatsApp; start it with `hermes gateway run`")
	}
	d, release, err := a.borrowDaemon()
	if err != nil {
		return none{}, err
	}
	defer release()
	ctx, cancel := context.WithTimeout(context.Background(), sendWait)
	defer cancel()
	return none{}, d.gateway.Send(ctx, out.Platform, out.Address, out.Text, out.Files)
}
