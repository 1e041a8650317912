package shell

import "strings"

func sqlRules() []rule {
	return []rule{
		{names: "psql pgcli mysql mariadb mycli sqlite3 sqlite litecli duckdb sqlcmd sqlplus isql usql clickhouse clickhouse-client cockroach cqlsh snowsql " +
			"trino presto beeline hive spark-sql bq turso wrangler mysqlsh sqlite-utils", style: raw, check: sqlClient},
		{names: "prisma rails manage.py django-admin", operand: "db dbconsole dbshell", check: sqlClient},
		// Typed into a client that is already running.
		{names: "DROP drop DELETE delete TRUNCATE ALTER alter", style: raw, check: bareSQL},
		{names: "truncate", style: raw, operand: "table TABLE", check: bareSQL},
		{names: "dropdb dropuser", class: sqlDrop},
		{names: "mysqladmin mariadb-admin", operand: "drop", class: sqlDrop},
		{names: "redis-cli valkey-cli", operand: "flushall flushdb FLUSHALL FLUSHDB", class: dropStore},
		{names: "mongo mongosh", valued: "--eval", check: mongo},
	}
}

// sqlClient reads every argument as SQL, as each client has its own options for it, and then the input.
func sqlClient(c *call) {
	for i, arg := range c.args {
		text := arg.text
		switch {
		case strings.HasPrefix(text, "--") && !strings.HasPrefix(text, "-- "):
			_, text, _ = strings.Cut(text, "=")
		case strings.HasPrefix(text, "-") && !strings.HasPrefix(text, "-- "):
			text = text[strings.IndexAny(text, "ceQq")+1:]
		case text == hole && i > 0 && among(c.args[i-1].text, "-c -e -Q --command --execute --query"):
			c.flag(unknownEffect, "the SQL is not in the text")
		}
		if data, written := c.w.load(arg.with(text)); written {
			text = c.w.textOf(data)
		}
		c.checkSQL(text)
	}
	c.checkSQL(c.w.textOf(c.w.in))
	c.out = stream{traits: opaque}
}

func bareSQL(c *call) {
	if among(strings.ToUpper(c.operand(0)), "TABLE DATABASE SCHEMA FROM") {
		c.checkSQL(joined(c.words).text)
	}
}

func (c *call) checkSQL(text string) {
	if !strings.ContainsAny(text, " \t\n/") {
		return
	}
	for _, escape := range [...]string{`\! `, ".shell ", ".system "} {
		if script, ok := strings.CutPrefix(text, escape); ok {
			c.newShell(script, false, nil)
		}
	}
	// Only MySQL and its kin take a backslash as an escape in strings, and # as a comment.
	tokens := sqlTokens(text, containsAny(c.Name, "my maria clickhouse"))
	for start, i := 0, 0; i <= len(tokens); i++ {
		if i == len(tokens) || tokens[i] == ";" {
			c.checkStatement(tokens[start:i])
			start = i + 1
		}
	}
}

func (c *call) checkStatement(tokens []string) {
	at := func(i int) string {
		if i < 0 || i >= len(tokens) {
			return ""
		}
		return tokens[i]
	}
	if among(at(0), "GRANT REVOKE") || at(0) == "EXPLAIN" && !among(at(1), "ANALYZE (") {
		return
	}
	for i, token := range tokens {
		starts := i == 0 || among(at(i-1), "( ) BEGIN THEN ANALYZE GO")
		switch next := at(i + 1); {
		case token == "DROP" && (among(next, "TABLE TABLES DATABASE SCHEMA COLUMN KEYSPACE OWNED TABLESPACE PARTITION") || starts && next != ""):
			c.flag(sqlDrop, "")
		case token == "TRUNCATE" && (next == "TABLE" || starts && next != "(" && next != ""):
			c.flag(sqlTruncate, "")
		case token == "DELETE" && (next == "FROM" || starts && next != "") && c.w.spend(len(tokens)-i) && !hasCondition(tokens[i:]):
			c.flag(sqlDelete, "")
		}
	}
}

// hasCondition reports whether a statement has a WHERE of its own that is not plainly always true.
func hasCondition(tokens []string) bool {
	depth := 0
	for i, token := range tokens {
		switch {
		case token == "(":
			depth++
		case token == ")":
			if depth--; depth < 0 {
				return false
			}
		case token == "WHERE" && depth == 0:
			return !among(strings.Join(tokens[i+1:], ""), "1 TRUE 1=1")
		}
	}
	return false
}

// sqlTokens splits SQL into upper-case words and punctuation. Comments go, and each quoted string becomes "?".
func sqlTokens(s string, mysql bool) (tokens []string) {
	for i := 0; i < len(s); {
		end := i + 1
		switch c := s[i]; {
		case c == ' ' || c == '\t' || c == '\n' || c == '\r' || c == '\x1f':
		case strings.HasPrefix(s[i:], "--") || mysql && c == '#':
			end = past(s, i, "\n")
		case mysql && strings.HasPrefix(s[i:], "/*!"): // MySQL runs what is in such a comment
			end = len(s) - len(strings.TrimLeft(s[i+3:], "0123456789"))
		case strings.HasPrefix(s[i:], "/*"):
			end = past(s, i+2, "*/")
		case strings.HasPrefix(s[i:], "$$") && len(tokens) > 0 && among(tokens[len(tokens)-1], "SELECT AS IS = ( ,"): // not the code after DO
			tokens, end = append(tokens, "?"), past(s, i+2, "$$")
		case c == '\'' || c == '"' || c == '`':
			if tokens = append(tokens, "?"); mysql {
				end = closing(s, i+1, c) + 1
			} else {
				end = past(s, i+1, s[i:i+1])
			}
		case c == '\\' || c == '.' && (i == 0 || s[i-1] == '\n'): // a command to the client ends with its line
			tokens, end = append(tokens, ";"), past(s, i, "\n")
		default:
			for isWordByte(c) && end < len(s) && isWordByte(s[end]) {
				end++
			}
			tokens = append(tokens, strings.ToUpper(s[i:end]))
		}
		i = end
	}
	return tokens
}

func isWordByte(c byte) bool {
	return c == '_' || c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z' || c >= 0x80
}

func mongo(c *call) {
	code := joined(c.values("--eval")).text + c.w.textOf(c.w.in)
	if containsAny(strings.ReplaceAll(code, " ", ""), "dropDatabase( .drop( deleteMany({}) remove({})") {
		c.flag(dropStore, "")
	}
}
