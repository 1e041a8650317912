package cron

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/hermesgw/hermes/internal/audit"
	"github.com/hermesgw/hermes/internal/injection"
	"github.com/hermesgw/hermes/internal/store"
	"github.com/hermesgw/hermes/internal/tools"
	"github.com/hermesgw/hermes/platforms"
	"github.com/hermesgw/hermes/platforms/markup"
)

const (
	maxImport = 64 << 20
	importKey = "jobs.json"
)

// An importRecord says that Hermes Agent's jobs were taken over.
type importRecord struct {
	News string `json:"news"`
	Told bool   `json:"told,omitempty"`
}

var imports = store.NewTable[importRecord]("cron.imports")

// A hermesJob is a job in Hermes Agent's cron/jobs.json.
type hermesJob struct {
	Request
	ID       string
	Skill    string
	Provider string
	BaseURL  string `json:"base_url"`
	Toolsets List   `json:"enabled_toolsets"`
	State    string
	Schedule struct {
		Kind, Display, Expr string
		RunAt               string `json:"run_at"`
		Minutes             json.Number
	} `json:"schedule"`
	Repeat struct{ Times, Completed tools.Number } `json:"repeat"`
	Origin struct {
		Platform string
		Chat     identifier `json:"chat_id"`
		Thread   identifier `json:"thread_id"`
	}
}

// An identifier is written as a text or as a number.
type identifier string

func (id *identifier) UnmarshalJSON(data []byte) error {
	if string(data) != "null" {
		*id = identifier(strings.Trim(string(data), `"`))
	}
	return nil
}

// Import takes over the jobs of Hermes Agent, once. They are paused, so that two gateways never both
// run one, and its file stays as it is. The news is empty unless this call did the import.
func (s *Scheduler) Import() (news string, err error) {
	var done bool
	if err := s.DB.View(func(tx *store.Tx) { _, done = imports.Get(tx, importKey) }); err != nil || done {
		return "", err
	}
	path := filepath.Join(s.Home, "cron", importKey)
	entries, err := readHermesJobs(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(entries) == 0 {
		return "", nil
	}
	if err != nil {
		return "", fmt.Errorf("no job was imported from %s: %w; mend it or move it away", path, err)
	}
	err = s.DB.Update(func(tx *store.Tx) {
		if _, done := imports.Get(tx, importKey); !done {
			news = s.adoptAll(tx, entries)
			imports.Put(tx, importKey, importRecord{News: news})
		}
	})
	return news, err
}

func readHermesJobs(path string) ([]json.RawMessage, error) {
	if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() || info.Size() > maxImport {
		return nil, fmt.Errorf("it is not a file of at most %d MiB", maxImport>>20)
	}
	data, err := os.ReadFile(path)
	if data = []byte(strings.TrimSpace(injection.Decode(data))); err != nil || len(data) == 0 {
		return nil, err
	}
	var file struct{ Jobs []json.RawMessage }
	if data[0] == '[' {
		err = json.Unmarshal(data, &file.Jobs)
	} else {
		err = json.Unmarshal(data, &file)
	}
	return file.Jobs, err
}

func (s *Scheduler) adoptAll(tx *store.Tx, entries []json.RawMessage) (news string) {
	const shown = 10
	now := s.align(tx)
	var problems []string
	for i, entry := range entries {
		j, problem := s.adopt(entry, now)
		if _, taken := jobs.Get(tx, j.ID); taken || len(j.ID) != 12 || strings.Trim(j.ID, "0123456789abcdef") != "" {
			j.ID = newID() // it names a folder
		}
		if problem != nil && j.State != Completed {
			j.Reason = markup.Shorten("it was imported, but "+problem.Error(), maxReason)
			problems = append(problems, fmt.Sprintf("%s (number %d in the file)", j.ID, i+1))
		}
		s.save(tx, j)
		s.Trail.Add(tx, audit.Event{Kind: audit.Job, Subject: j.ID, Outcome: "imported", Detail: j.Schedule.Text})
	}
	news = fmt.Sprintf("Jobs imported from Hermes Agent's cron/jobs.json: %d. They are paused, so that none runs twice. "+
		"Stop Hermes Agent, read `hermes cron list`, and start each with `hermes cron resume ID`.", len(entries))
	if n := len(problems); n > 0 {
		news += fmt.Sprintf("\nJobs that need mending first, as the list explains: %d, such as %s.", n, strings.Join(problems[:min(n, shown)], ", "))
	}
	return news
}

// adopt keeps all that can be read of an entry, and says what is wrong with it.
func (s *Scheduler) adopt(entry json.RawMessage, now time.Time) (*Job, error) {
	var h hermesJob
	unread := json.Unmarshal(entry, &h)
	if unread != nil {
		unread = fmt.Errorf("part of its entry could not be read, so compare it with the file: %w", unread)
	}
	j := &Job{
		ID: h.ID, State: Paused, Reason: "it was imported from Hermes Agent", Created: now,
		Repeat: int(h.Repeat.Times), Runs: int(h.Repeat.Completed), Work: Work{Deliver: []string{"local"}, Toolsets: h.Toolsets},
		Chat: platforms.Chat{Platform: strings.ToLower(h.Origin.Platform), ID: string(h.Origin.Chat), Thread: string(h.Origin.Thread)},
	}
	if j.Chat.ID == "" {
		j.Chat = platforms.Chat{}
	} else if len(h.Deliver) == 0 {
		h.Deliver = List{"origin"}
	}
	s.fill(&j.Work, h.Request)
	j.Name = markup.Shorten(j.Name, maxName)
	if len(j.Skills) == 0 {
		j.Skills = *new(List).with(h.Skill)
	}
	if j.Model != "" && h.Provider != "" {
		j.Model = h.Provider + ":" + j.Model
	}
	var badSchedule, badModel error
	j.Schedule, badSchedule = h.schedule(now)
	j.Next = j.Schedule.first(now)
	if h.State == "completed" || j.spent() {
		j.State, j.Reason, j.Next = Completed, "", time.Time{}
	}
	if !j.Schedule.At.IsZero() {
		j.Repeat = 0 // Hermes counts a single run, and the count would outlast a new schedule
	}
	if h.BaseURL != "" {
		badModel = errors.New("its base_url is left out; declare that server under providers, and name it with --model")
	}
	_, unfit := s.check(j)
	return j, cmp.Or(unread, badSchedule, unfit, badModel)
}

// schedule gives one with only its text if the entry's cannot be used.
func (h *hermesJob) schedule(now time.Time) (Schedule, error) {
	text := cmp.Or(h.Schedule.Expr, h.Schedule.Display)
	switch h.Schedule.Kind {
	case "once":
		text = h.Schedule.RunAt
		if at, ok := parseISO(text, now.Location()); ok && at.Year() > 1970 && at.Sub(now) < maxSpan { // even if it has passed
			return Schedule{Text: text, At: at}, nil
		}
	case "interval":
		text = "every " + h.Schedule.Minutes.String() + "m"
	}
	s, err := parseSchedule(text, now)
	if err != nil {
		s = Schedule{Text: markup.Shorten(s.Text, maxScheduleText)}
	}
	return s, err
}

// announceImport tells the owners about the import once, or at each start why it fails.
func (s *Scheduler) announceImport() error {
	if _, err := s.Import(); err != nil {
		s.Log.Warn(err.Error())
		return s.DB.Update(func(tx *store.Tx) { s.Queue.Alert(tx, "⚠ Scheduled jobs: "+err.Error()) })
	}
	var record importRecord
	if err := s.DB.View(func(tx *store.Tx) { record, _ = imports.Get(tx, importKey) }); err != nil || record.Told || record.News == "" {
		return err
	}
	s.Log.Warn(record.News)
	return s.DB.Update(func(tx *store.Tx) {
		s.Queue.Alert(tx, record.News)
		imports.Put(tx, importKey, importRecord{News: record.News, Told: true})
	})
}
