package config

// Checkpoints bounds the copies that are kept of what commands and edits destroy.
type Checkpoints struct {
	Enabled                              bool
	Keep, TotalMB, FileMB, RetentionDays int
}

func (d *draft) checkpointTable(doc *document) []*key {
	c := &d.Checkpoints
	return []*key{
		{names: doc.orShort("checkpoints", "checkpoints.enabled"), field: boolean(&c.Enabled), def: "true"},
		{names: names("checkpoints.max_snapshots"), field: count(&c.Keep), def: "50"},
		{names: names("checkpoints.max_total_size_mb"), field: count(&c.TotalMB), def: "1000"},
		{names: names("checkpoints.max_file_size_mb"), field: count(&c.FileMB), def: "500"},
		{names: names("checkpoints.retention_days"), field: count(&c.RetentionDays), def: "14"},
	}
}
