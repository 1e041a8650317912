package slacktest

import (
	"cmp"
	"encoding/json"
	"io"
	"mime"
	"net/http"
	"net/url"
	"path"
	"strconv"
)

// A File is kept by the workspace.
type File struct {
	Name, MIME string
	Data       []byte
	URL        string // if set, replaces the address from which it is downloaded

	size   int // as announced before an upload
	shared bool
}

func (s *Server) keep(f *File) (id string) {
	id = "F" + strconv.Itoa(len(s.files)+1)
	s.files[id] = f
	return id
}

func (s *Server) describe(id string) Object {
	f := s.files[id]
	o := Object{
		"id": id, "name": f.Name, "mimetype": f.MIME, "size": len(f.Data),
		"url_private_download": cmp.Or(f.URL, s.http.URL+"/files/"+id),
	}
	if f.MIME == "audio/ogg" {
		o["subtype"] = "slack_audio"
	}
	return o
}

// Attach gives the extra fields with which Say shares a file. One of type audio/ogg is a voice clip.
func (s *Server) Attach(f File) Object {
	s.mu.Lock()
	defer s.mu.Unlock()
	return Object{"subtype": "file_share", "files": []Object{s.describe(s.keep(&f))}}
}

func (s *Server) fileInfo(form url.Values) Object {
	if s.files[form.Get("file")] == nil {
		return refusal("file_not_found")
	}
	return Object{"file": s.describe(form.Get("file"))}
}

func (s *Server) serveDownload(w http.ResponseWriter, r *http.Request) {
	s.serve("download", w, r, func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		f := s.files[r.PathValue("id")]
		s.mu.Unlock()
		if f == nil || token(r) != BotToken {
			http.Redirect(w, r, "/?redir="+url.QueryEscape(r.URL.Path), http.StatusFound)
			return
		}
		if !r.URL.Query().Has("origin") { // as on Enterprise Grid, where the second server wants the token too
			http.Redirect(w, r, r.URL.Path+"?origin", http.StatusFound)
			return
		}
		w.Header().Set("Content-Type", f.MIME)
		w.Header().Set("Content-Disposition", "attachment")
		_, _ = w.Write(f.Data)
	})
}

func (s *Server) reserveFile(form url.Values) Object {
	size, _ := strconv.Atoi(form.Get("length"))
	if size <= 0 || size > 1<<30 || form.Get("filename") == "" {
		return refusal("invalid_arguments")
	}
	name := form.Get("filename")
	id := s.keep(&File{Name: name, MIME: mime.TypeByExtension(path.Ext(name)), size: size})
	return Object{"file_id": id, "upload_url": s.http.URL + "/files/" + id}
}

func (s *Server) serveUpload(w http.ResponseWriter, r *http.Request) {
	var data []byte
	if parts, err := r.MultipartReader(); err == nil {
		if part, err := parts.NextPart(); err == nil {
			data, _ = io.ReadAll(part)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	f := s.files[r.PathValue("id")]
	if f == nil || len(data) != f.size {
		http.Error(w, "bad upload", http.StatusBadRequest)
		return
	}
	f.Data = data
	_, _ = io.WriteString(w, "OK - "+strconv.Itoa(len(data)))
}

func (s *Server) shareFile(c *channel, form url.Values) Object {
	var files []struct{ ID string }
	if json.Unmarshal([]byte(form.Get("files")), &files) != nil || len(files) != 1 {
		return refusal("invalid_arguments")
	}
	f := s.files[files[0].ID]
	if f == nil || f.Data == nil || f.shared {
		return refusal("file_not_found")
	}
	post := &Post{}
	if form.Has("blocks") {
		var code string
		if post, code = s.render(form); code != "" {
			return refusal(code)
		}
	}
	f.shared, post.File = true, f
	described := []Object{s.describe(files[0].ID)}
	s.addPost(c, form, post, Object{"subtype": "file_share", "files": described})
	return Object{"files": described}
}
