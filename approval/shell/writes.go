package shell

import "strings"

// means is the way in which a file is changed. Hermes Agent has a class for each.
type means struct{ system, sensitive *Class }

var (
	byRedirect = means{writeSystem, writeSensitive}
	byTee      = means{teeSystem, teeSystem}
	byCopy     = means{copySystem, copySensitive}
	byEdit     = means{editSystem, editSensitive}
	byDelete   = means{deleteOutside, deleteSensitive}
	byMetadata = means{} // its mode or owner, or that it exists
)

// writeClass returns the class that changing file raises, if any, and notes whether that needs the host.
func (w *walker) writeClass(file word, how means) *Class {
	switch w.placeOf(file) {
	case system:
		w.needHost("it writes to a system folder")
		return how.system
	case software:
		w.needHost("it writes to a system folder")
		if how == byDelete {
			return deleteOutside
		}
	case sensitive:
		if !w.inWorkspace(w.resolve(file.text)) {
			w.needHost("it writes to credentials or start-up files")
		}
		return how.sensitive
	case settings:
		w.needHost("it writes to the gateway's settings")
		if how != byMetadata {
			return writeHermes
		}
	case device:
		if how == byMetadata || how == byDelete {
			return how.system
		}
		return writeDevice
	case sysrq:
		return powerOff
	}
	return nil
}

// write checks files that c changes.
func (c *call) write(how means, files ...word) {
	for _, file := range files {
		if class := c.w.writeClass(file, how); class != nil {
			c.flag(class, file.plain())
		}
	}
}

// wipeClass returns the class of deleting file and all below it, if that can never be allowed.
func (w *walker) wipeClass(file word) *Class {
	name := w.resolve(file.text)
	if file.text == "" || !strings.HasPrefix(name, "/") {
		return nil
	}
	for file.glob && matchesEverything(baseName(name)) { // all that a folder holds is as good as the folder
		name = name[:max(strings.LastIndexByte(name, '/'), 1)]
	}
	_, holdsHome := below(w.env.Home, name)
	switch {
	case name == "/":
		return wipeRoot
	case name == w.env.Home && (name != w.env.Dir || !w.inWorkspace(name)):
		return wipeHome
	case w.inWorkspace(name):
		return nil
	case strings.Count(name, "/") == 1 && w.within(name[1:], vitalFolders, file.glob):
		return wipeSystem
	case holdsHome && !among(name, "/tmp /var/tmp"):
		return wipeHome
	}
	return nil
}

func matchesEverything(pattern string) bool {
	return strings.Contains(pattern, "*") && strings.Trim(pattern, "*?") == ""
}
