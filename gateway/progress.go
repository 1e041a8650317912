package gateway

import (
	"slices"
	"time"

	"github.com/hermesgw/hermes/approval/shell"
	"github.com/hermesgw/hermes/internal/prose"
	"github.com/hermesgw/hermes/platforms"
	"github.com/hermesgw/hermes/platforms/markup"
)

const (
	progressDelay = 1500 * time.Millisecond // faster work needs no report
	progressLines = 10
	briefPreview  = 60 // characters of a call in a progress line
	fullPreview   = 300
)

// progress is the message that lists a turn's latest tool calls.
type progress struct {
	live     *live
	lines    []markup.Text
	lastTool string
}

func (p *progress) stop() {
	if p.live != nil {
		p.live.stop()
	}
}

// Progress reports that a tool is starting.
func (t *Turn) Progress(tool, subject string) {
	m, p := t.gateway.Settings.Manners(t.Chat.Platform), &t.progress
	if m.ToolProgress == ProgressOff || t.Direct || (m.ToolProgress == ProgressNew && tool == p.lastTool) {
		return
	}
	if p.live == nil {
		if p.live = t.newLive(m, platforms.Progress); p.live == nil {
			return
		}
	}
	p.lastTool = tool
	p.lines = append(p.lines[max(0, len(p.lines)-progressLines+1):], progressLine(tool, subject, m.ToolProgress))
	text := slices.Concat(p.lines...)
	delay := progressDelay
	if m.EagerProgress {
		delay = 0
	}
	p.live.set(delay, func() markup.Text { return text })
}

func progressLine(tool, subject string, setting ToolProgress) markup.Text {
	preview := briefPreview
	if setting == ProgressVerbose {
		preview = fullPreview
	}
	line := markup.Plain("⚙️ " + tool + " ")
	if runes := []rune(prose.OneLine(subject)); len(runes) > 0 {
		if len(runes) > preview {
			runes = append(runes[:preview], '…')
		}
		shown, _ := shell.Visible(string(runes))
		line = append(line, markup.Span{Text: shown, Style: markup.Code})
	}
	return append(line, markup.Span{Text: "\n"})
}
