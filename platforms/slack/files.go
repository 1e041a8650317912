package slack

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	slackapi "github.com/slack-go/slack"

	"github.com/hermesgw/hermes/platforms"
	"github.com/hermesgw/hermes/platforms/markup"
)

const (
	transferTimeout = 10 * time.Minute
	maxRedirects    = 3
)

var (
	errSignIn      = errors.New("a sign-in page came in place of the file, so the app may lack files:read; " + mendScopes)
	errForeignFile = errors.New("the file's address is not Slack's, so the bot's token is not sent there")
)

// A file is as Slack describes it. In a shared channel an event gives only its ID.
type file struct {
	ID       string `json:"id"`
	Name     string `json:"name"`
	MIME     string `json:"mimetype"`
	Size     int64  `json:"size"`
	Subtype  string `json:"subtype"`
	User     string `json:"user"`
	Team     string `json:"user_team"`
	External bool   `json:"is_external"`
	URL      string `json:"url_private_download"`
}

// Download copies a file from Slack.
func (a *Adapter) Download(ctx context.Context, attachment platforms.Attachment, w io.Writer) error {
	result, err := a.call(ctx, func(ctx context.Context, c *slackapi.Client) {
		_, _, _, _ = c.GetFileInfoContext(ctx, attachment.Ref, 1, 1)
	})
	if err != nil {
		return err
	}
	f := result.File
	if f.External || f.URL == "" {
		return errors.New("the file is not kept by Slack, or is no longer available; upload the file itself")
	}
	return a.transfer(ctx,
		func(ctx context.Context, c *slackapi.Client) { _ = c.GetFileContext(ctx, f.URL, w) },
		func(response *http.Response) error {
			if strings.HasPrefix(response.Header.Get("Content-Type"), "text/html") && response.ContentLength != f.Size &&
				!strings.HasPrefix(response.Header.Get("Content-Disposition"), "attachment") {
				return errSignIn
			}
			_, err := io.Copy(w, response.Body)
			return err
		})
}

// upload reserves an address, sends the bytes there, and shares the file. Only the last step posts.
func (a *Adapter) upload(ctx context.Context, at place, out platforms.Outgoing) (platforms.Receipt, error) {
	id, err := a.store(ctx, out.File)
	if err != nil {
		return platforms.Receipt{}, earlyError(err)
	}
	_, err = a.call(ctx, func(ctx context.Context, c *slackapi.Client) {
		_, _ = c.CompleteUploadExternalContext(ctx, slackapi.CompleteUploadExternalParameters{
			Files:   []slackapi.FileSummary{{ID: id, Title: out.File.Name}},
			Channel: at.channel, ThreadTimestamp: string(at.thread),
			// The caption is there to carry the key, and the label of a possible repeat.
			Blocks: slackapi.Blocks{BlockSet: []slackapi.Block{richText(out.Key, markup.Plain(out.Text.String()+out.File.Name))}},
		})
	})
	return platforms.Receipt{MessageID: id}, sendError(err)
}

func (a *Adapter) store(ctx context.Context, f *platforms.File) (id string, err error) {
	data, err := os.Open(f.Path)
	if err != nil {
		return "", fmt.Errorf("%w: %w", platforms.ErrRejected, err)
	}
	defer data.Close()
	info, err := data.Stat()
	if err != nil {
		return "", err
	}
	if info.Size() == 0 || f.Name == "" {
		return "", fmt.Errorf("%w: Slack takes no file that is empty or has no name", platforms.ErrRejected)
	}
	slot, err := a.call(ctx, func(ctx context.Context, c *slackapi.Client) {
		_, _ = c.GetUploadURLExternalContext(ctx, slackapi.GetUploadURLExternalParameters{FileName: f.Name, FileSize: int(info.Size())})
	})
	if err != nil {
		return "", err
	}
	return slot.FileID, a.transfer(ctx,
		func(ctx context.Context, c *slackapi.Client) {
			_ = c.UploadToURL(ctx, slackapi.UploadToURLParameters{UploadURL: slot.UploadURL, Reader: data, Filename: f.Name})
		},
		func(*http.Response) error { return nil })
}

// transfer is call for a file's bytes. The library makes no request unless the address is
// Slack's own over HTTPS, or on the API's host.
func (a *Adapter) transfer(ctx context.Context, use func(context.Context, *slackapi.Client), read func(*http.Response) error) error {
	ctx, cancel := context.WithTimeout(ctx, transferTimeout)
	defer cancel()
	client := *a.client
	client.CheckRedirect = a.followFile
	exchange := func(request *http.Request) error {
		response, err := client.Do(request)
		if err != nil {
			return noAnswer(err)
		}
		defer response.Body.Close()
		switch next, err := response.Location(); {
		case response.StatusCode/100 == 2:
			return read(response)
		case err == nil && isSignIn(next):
			return errSignIn
		}
		return fmt.Errorf("HTTP %d from Slack's file server", response.StatusCode)
	}
	err := errForeignFile
	use(ctx, a.library(func(request *http.Request) (*http.Response, error) {
		err = exchange(request)
		return nil, context.Canceled
	}))
	return err
}

// followFile lets a download move among Slack's servers. Those under its own domain want the
// token, which net/http takes off. Its CDN has signed addresses, and gets none.
func (a *Adapter) followFile(next *http.Request, via []*http.Request) error {
	under := func(domains ...string) bool {
		return next.URL.Scheme == "https" &&
			slices.ContainsFunc(domains, func(domain string) bool { return strings.HasSuffix("."+next.URL.Hostname(), "."+domain) })
	}
	switch {
	case via[0].Method != http.MethodGet || len(via) > maxRedirects || isSignIn(next.URL):
		return http.ErrUseLastResponse
	case under("slack.com", "slack-gov.com") || strings.HasPrefix(a.options.APIURL, next.URL.Scheme+"://"+next.URL.Host+"/"):
		next.Header.Set("Authorization", "Bearer "+a.options.BotToken)
	case under("slack-edge.com", "slack-files.com"):
		next.Header.Del("Authorization")
	default:
		return http.ErrUseLastResponse
	}
	return nil
}

func isSignIn(u *url.URL) bool { return u.Query().Has("redir") }
