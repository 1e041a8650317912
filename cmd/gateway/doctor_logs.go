package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/hermesgw/hermes/internal/logfile"
)

const (
	logWindow = 7 * 24 * time.Hour
	// manyRefusals in the window are more than people who wrote to the wrong bot.
	manyRefusals = 50
)

func (x *exam) checkLogs(context.Context) []finding {
	path := logfile.Path(x.home)
	file, err := os.Open(path)
	if os.IsNotExist(err) {
		return []finding{passed("Nothing is logged yet.")}
	} else if err != nil {
		return []finding{warned(err.Error(), "Make it a file that this user can read.")}
	}
	defer file.Close()
	var refusals, errs, dropped int
	var lastDropped string
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, logMegabytes<<20)
	for lines.Scan() {
		if _, rest, _ := bytes.Cut(lines.Bytes(), []byte(" ")); bytes.HasPrefix(rest, []byte("level=INFO ")) {
			continue // nearly all lines, and not worth a copy or a look at the time
		}
		stamp, rest, _ := strings.Cut(strings.TrimPrefix(lines.Text(), "time="), " ")
		switch at, _ := time.Parse(time.RFC3339, stamp); {
		case time.Since(at) > logWindow:
		case strings.HasPrefix(rest, "level=ERROR "):
			errs++
		case strings.HasPrefix(rest, `level=WARN msg="refused a sender"`):
			refusals++
		case strings.HasPrefix(rest, `level=WARN msg="dropped a mail"`):
			_, lastDropped, _ = strings.Cut(rest, " from=")
			dropped++
		}
	}
	text, read := fmt.Sprintf("In the last week's log, refusals of strangers: %d; errors: %d.", refusals, errs), "Read "+path+"."
	all := []finding{passed(text)}
	switch {
	case lines.Err() != nil:
		all[0] = warned("The log cannot be read to its end: "+lines.Err().Error(), read)
	case errs > 0 || refusals >= manyRefusals:
		all[0] = warned(text, read)
	case refusals > 0:
		all[0] = noted(text, read)
	}
	if dropped > 0 {
		all = append(all, noted(fmt.Sprintf("Mails dropped unanswered in the last week: %d. The latest was from %s.", dropped, lastDropped),
			`Look for "dropped a mail" in `+path+"; docs/email.md explains who is heard."))
	}
	return all
}
