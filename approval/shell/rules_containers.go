package shell

import "strings"

const (
	containerDaemon = "it talks to the container daemon"

	execValued = "-e -u -w --env --env-file --user --workdir --index --detach-keys"
	runValued  = execValued + " -v -p -m -l -h -c -a --volume --publish --memory --label --hostname --name --network --net --mount --entrypoint --restart " +
		"--platform --cpus --gpus --add-host --cap-add --cap-drop --device --dns --expose --link --log-driver --log-opt --pid --ipc --pull --security-opt " +
		"--shm-size --tmpfs --ulimit --volumes-from --runtime --health-cmd --health-interval --stop-signal --stop-timeout --group-add --userns --sysctl --cidfile"
	composeValued = "-f -p -H -c --file --project-name --profile --env-file --project-directory --ansi --progress --parallel --host --context --log-level"
)

func containerRules() []rule {
	container := []rule{
		{names: "stop kill restart", class: dockerStop, check: stopsGatewayOnly},
		{names: "rm remove", with: "-f -v --force --volumes", class: dockerRemove},
		{names: "exec", valued: execValued, style: ordered, check: inContainer},
		{names: "run create", valued: runValued, style: ordered, check: runContainer},
	}
	compose := []rule{
		{names: "down stop kill restart", class: composeStop},
		{names: "down", valued: "-t", with: "-v --volumes", class: dockerRemove},
		{names: "rm", with: "-s -v --stop --volumes", class: dockerRemove},
		{names: "exec", valued: execValued, style: ordered, check: inContainer},
		{names: "run", valued: runValued, style: ordered, check: runContainer},
	}
	commands := append([]rule{
		{names: "container pod", sub: container},
		{names: "compose", valued: composeValued, sub: compose},
		{names: "context", sub: []rule{{names: "use", class: dockerUse}}},
		{names: "volume system container", sub: []rule{{names: "prune reset", class: dockerRemove}}},
		{names: "volume stack service", sub: []rule{{names: "rm remove", class: dockerRemove}}},
		{names: "system", sub: []rule{{names: "connection", operand: "default", class: dockerUse}}},
	}, container...)
	const dockerValued = "-H -c -l --host --context --log-level --config --tlscacert --tlscert --tlskey --namespace -n"
	const podmanValued = "-c --url --connection --identity --log-level --root --runroot --runtime --storage-driver --cgroup-manager"
	return []rule{
		{names: "docker nerdctl", valued: dockerValued, host: containerDaemon, sub: commands},
		{names: "docker docker-compose", valued: dockerValued + " " + composeValued, style: ordered, with: "-H --host", class: dockerHost},
		{names: "docker docker-compose", valued: dockerValued + " " + composeValued, style: ordered, with: "-c --context", class: dockerCtx},
		{names: "docker-compose podman-compose", valued: composeValued, host: containerDaemon, sub: compose},
		{names: "podman podman-remote", valued: podmanValued, host: containerDaemon, sub: commands},
		{names: "podman podman-remote", valued: podmanValued, style: ordered, with: "-c --url --connection --identity", class: podmanURL},
		{names: "podman", valued: podmanValued, style: ordered, with: "-r --remote", class: podmanRemote},
		{names: "podman-remote", class: podmanRemote},
	}
}

// inContainer checks the command after a container's or image's name.
func inContainer(c *call) { c.launchRemote(c.after(1)) }

func (c *call) launchRemote(words []word) {
	if len(words) > 0 && strings.HasPrefix(words[0].text, "-") { // arguments for an entry point
		return
	}
	c.w.subshell(func() {
		c.w.goRemote(hole)
		c.launch(words)
	})
}

func runContainer(c *call) {
	if pid, _ := c.value("--pid"); c.has("--privileged") || pid.text == "host" {
		c.flag(dockerEscape, "")
	}
	for _, mount := range c.values("-v --volume --mount") {
		source, options, _ := strings.Cut(mount.text, ":")
		for field := range strings.SplitSeq(mount.text, ",") {
			if key, value, _ := strings.Cut(field, "="); key == "source" || key == "src" {
				source, options = value, mount.text
			}
		}
		place := c.w.placeOf(mount.with(source))
		readOnly := strings.HasSuffix(options, ":ro") || strings.Contains(options, "readonly")
		if source == "/" || strings.HasSuffix(source, "docker.sock") || strings.HasPrefix(source, "/") && (place == sensitive || place == settings || place != ordinary && !readOnly) {
			c.flag(dockerEscape, source)
		}
	}
	words := c.after(1)
	if entry, ok := c.value("--entrypoint"); ok && entry.text != "" {
		words = append([]word{entry}, words...)
	}
	c.launchRemote(words)
}
