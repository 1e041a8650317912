package shell

import (
	"slices"
	"strings"
)

const (
	sshKeys = "it needs SSH keys"

	curlUploads = "-d -F -T --data --data-binary --data-raw --data-ascii --data-urlencode --form --upload-file --json"
	curlValued  = curlUploads + " -o -H -X -u -A -e -b -c -m -x -w -K -D -E -r -C --output --output-dir --header --request --user --user-agent --referer " +
		"--cookie --cookie-jar --max-time --proxy --write-out --config --dump-header --cert --key --cacert --url --retry --connect-timeout --resolve --proto"
	wgetValued = "-O -o -P -i -t -T -U -e -a --output-document --directory-prefix --post-file --post-data --body-file --body-data --header --user-agent"
	sshValued  = "-B -b -c -D -E -e -F -I -i -J -L -l -m -O -o -P -p -Q -R -S -W -w"
)

func networkRules() []rule {
	return []rule{
		{names: "curl", valued: curlValued, check: curl},
		{names: "wget wget2", valued: wgetValued, check: wget},
		{names: "http https xh curlie fetch aria2c lynx links w3m GET", valued: "-o --output", check: httpClient},
		{names: "nc ncat netcat nc.traditional nc.openbsd telnet", valued: "-e -c -p -s -w -q -i -x --exec --sh-exec --lua-exec", check: netcat},
		{names: "socat", style: oneDash, check: socat},
		{names: "openssl", sub: []rule{{names: "s_client", style: raw, check: connects}}},
		{names: "mail mailx sendmail mutt", valued: "-s -a -A", check: mail},
		{names: "ssh autossh", valued: sshValued, style: ordered, without: "-V -G -Q", check: ssh},
		{names: "ssh-copy-id ssh-add sftp mosh", host: sshKeys},
		{names: "scp", valued: "-c -F -i -J -l -o -P -S", check: remoteCopy},
		{names: "rsync", check: remoteCopy, without: "-n --dry-run",
			valued: "-e -f -T -B --rsh --exclude --include --filter --exclude-from --include-from --files-from --rsync-path --chmod --chown --link-dest --port --bwlimit --log-file"},
		{names: "ping ping6 dig host nslookup", check: func(c *call) { c.checkNames(c.operands) }},
	}
}

func curl(c *call) {
	urls := slices.Concat(c.operands, c.values("--url"))
	c.fetches(slices.Concat(urls, c.values("-x --proxy")))
	for _, o := range c.flags {
		if !among(o.name, curlUploads) {
			continue
		}
		file, named := o.value.text, among(o.name, "-T --upload-file")
		if i := strings.IndexAny(file, "@<"); i >= 0 && !named && o.name != "--data-raw" && (i == 0 || among(o.name, "-F --form --data-urlencode")) {
			file, _, _ = strings.Cut(file[i+1:], ";")
			named = true
		}
		c.sends(o.value.from)
		if named {
			c.sendsFile(o.value.with(file))
		}
	}
	files := c.values("-o --output")
	if c.has("-O --remote-name --remote-name-all") {
		files = append(files, remoteNames(urls)...)
	}
	c.saves(files, "--output-dir")
	c.write(byRedirect, c.values("-c -D --cookie-jar --dump-header")...)
}

func wget(c *call) {
	c.fetches(c.operands)
	c.sends(traitsOf(c.values("--post-data --body-data")))
	for _, file := range c.values("--post-file --body-file") {
		c.sendsFile(file)
	}
	if files := c.values("-O --output-document"); files != nil {
		c.saves(files, "")
	} else {
		c.saves(remoteNames(c.operands), "-P --directory-prefix")
	}
}

func httpClient(c *call) {
	c.fetches(c.operands)
	c.sends(c.w.in.traits)
	for _, item := range c.operands {
		if _, file, ok := strings.Cut(item.text, "@"); ok {
			c.sendsFile(item.with(file))
		}
	}
	c.saves(append(c.values("-o --output"), remoteNames(c.operands)...), "")
}

func (c *call) fetches(urls []word) {
	c.out = stream{traits: opaque | fetched}
	c.sends(traitsOf(urls))
	for _, url := range urls {
		c.w.checkHost(c.Command, hostOf(url.text))
	}
}

func remoteNames(urls []word) (names []word) {
	for _, url := range urls {
		address, _, _ := strings.Cut(url.text, "?")
		if name := baseName(address); name != "" {
			names = append(names, word{text: name})
		}
	}
	return names
}

// saves notes the files that a download is written to, in the folder that one of the options names.
func (c *call) saves(files []word, folderOptions string) {
	folder, moved := c.value(folderOptions)
	for _, file := range files {
		if file.text == "-" {
			continue
		}
		if moved {
			file = file.with(folder.text + "/" + file.text)
		}
		c.write(byCopy, file)
		c.w.store(file, stream{traits: opaque | fetched}, false)
	}
}

func (c *call) sends(data trait) {
	if data&secret != 0 {
		c.flag(uploadSecret, "")
	}
}

func (c *call) sendsFile(file word) {
	if isStdin(file.text) {
		c.sends(c.w.in.traits)
		return
	}
	if rest, ok := strings.CutPrefix(file.text, "~/"); ok { // the shell leaves @~/ alone, but the intent is plain
		file.text = c.w.env.Home + "/" + rest
	}
	if data, _ := c.w.load(file); data.is(secret) {
		c.flag(uploadSecret, file.plain())
	}
}

func connects(c *call) {
	c.sends(c.w.in.traits)
	if c.w.in.is(shellOut) {
		c.flag(reverseShell, "")
	}
	c.out = stream{traits: opaque | socket}
}

func netcat(c *call) {
	c.w.checkHost(c.Command, c.operand(0))
	if c.has("-e -c --exec --sh-exec --lua-exec") {
		c.flag(reverseShell, "")
	}
	connects(c)
}

func socat(c *call) {
	network := false
	for _, address := range c.operands {
		kind, rest, _ := strings.Cut(address.text, ":")
		rest, _, _ = strings.Cut(rest, ",")
		switch kind = strings.ToLower(kind); {
		case hasAnyPrefix(kind, "tcp udp openssl ssl"):
			network = true
			c.w.checkHost(c.Command, hostOf(rest))
		case among(kind, "exec system shell"):
			c.flag(reverseShell, "")
		case among(kind, "file open gopen"):
			c.sendsFile(address.with(rest))
		}
	}
	if network {
		connects(c)
	}
}

func mail(c *call) {
	c.sends(c.w.in.traits)
	for _, file := range c.values("-a -A") {
		c.sendsFile(file)
	}
}

func ssh(c *call) {
	if len(c.operands) == 0 {
		return
	}
	c.w.needHost(sshKeys)
	host := hostOf(c.operand(0))
	c.w.checkHost(c.Command, host)
	c.sends(c.w.in.traits)
	rest := (&rule{valued: sshValued, style: ordered}).parse(c.after(1)) // options may follow the host too
	c.flags = append(c.flags, rest.flags...)
	c.sshOptions()
	c.w.subshell(func() {
		c.w.goRemote(c.w.env.Home)
		c.w.elsewhere = !among(host, "localhost 127.0.0.1 ::1")
		if len(rest.operands) > 0 {
			c.shell(joined(rest.operands))
		} else if config, _ := c.value("-F"); !c.has("-N -W") && !isStdin(config.text) {
			c.shellFromInput()
		}
	})
	c.out = stream{traits: opaque}
}

// sshOptions checks the -o settings that hold commands.
func (c *call) sshOptions() {
	for _, setting := range c.values("-o") {
		if i := strings.IndexAny(setting.text, "= "); i > 0 && strings.HasSuffix(strings.ToLower(setting.text[:i]), "command") {
			c.shell(setting.with(setting.text[i+1:]))
		}
	}
}

func (w *walker) goRemote(dir string) {
	w.remote, w.elsewhere, w.dir = true, true, dir
}

// remotePath splits host:path, as scp, rsync and git read it.
func remotePath(text string) (host, path string, ok bool) {
	host, path, ok = strings.Cut(text, ":")
	return host, path, ok && host != "" && !strings.Contains(host, "/")
}

func remoteCopy(c *call) {
	c.sshOptions()
	scriptIn("-e --rsh")(c)
	for _, operand := range c.operands {
		if _, path, ok := remotePath(operand.text); ok {
			c.w.checkHost(c.Command, hostOf(operand.text))
			if !hasAnyPrefix(path, ": //") { // those are rsync's own protocol
				c.w.needHost(sshKeys)
			}
		}
	}
	last := len(c.operands) - 1
	if last < 1 {
		return
	}
	sources, target := c.operands[:last], c.operands[last]
	if _, path, ok := remotePath(target.text); ok {
		for _, file := range sources {
			c.sendsFile(file)
		}
		c.w.subshell(func() {
			c.w.goRemote(c.w.env.Home)
			c.write(byCopy, target.with(strings.TrimPrefix(path, "~/")))
		})
		return
	}
	c.copy(sources, target)
	// Mirroring a folder's contents deletes whatever else the target holds.
	switch {
	case !slices.ContainsFunc(c.flags, func(o option) bool { return o.name == "--del" || strings.HasPrefix(o.name, "--delete") }):
	case strings.HasSuffix(sources[0].text, "/") && c.w.wipeClass(target) != nil:
		c.flag(recursiveDelete, target.plain())
	default:
		c.flag(rsyncDelete, target.plain())
	}
}
