package shell

import "strings"

const kubectlValued = "-n -c -f -l -o -s -v --namespace --container --context --kubeconfig --cluster --user --server --token --as --filename --selector --output --kube-context"

func cloudRules() []rule {
	return []rule{
		{names: "kubectl oc", valued: kubectlValued, sub: []rule{
			{names: "delete drain", valued: kubectlValued, check: unlessDryRun},
			{names: "exec run debug", valued: kubectlValued, check: inPod},
		}},
		{names: "helm", valued: kubectlValued, sub: []rule{{names: "uninstall delete del un", check: unlessDryRun}}},
		{names: "terraform tofu terragrunt", style: oneDash, sub: []rule{
			{names: "destroy", class: cloudDelete},
			{names: "apply", style: oneDash, with: "-destroy --destroy", class: cloudDelete},
			{names: "run-all state workspace", style: oneDash, operand: "destroy rm delete", class: cloudDelete},
		}},
		{names: "pulumi cdk vagrant", valued: "-s -m --stack --message", operand: "destroy down", class: cloudDelete},
		{names: "aws", valued: "--profile --region --output --endpoint-url --query", without: "--dryrun --dry-run", check: aws},
		{names: "gcloud az doctl eksctl hcloud flyctl fly heroku", operand: "delete destroy purge delete-batch apps:destroy pg:reset", without: "--help -h", class: cloudDelete},
		{names: "gsutil gcloud", operand: "rm rb", with: "-r -R --recursive", class: cloudDelete},
		{names: "rclone", operand: "purge delete", without: "-n --dry-run", class: cloudDelete},
		{names: "gh glab", sub: []rule{
			{names: "repo release", sub: []rule{{names: "delete", class: cloudDelete}}},
			{names: "gist", sub: []rule{{names: "create", valued: "-d -f --desc --filename", check: sendsOperands}}},
		}},
	}
}

func inPod(c *call) {
	if c.dashes >= 0 {
		c.launchRemote(c.after(c.dashes))
	}
}

func unlessDryRun(c *call) {
	if mode, ok := c.value("--dry-run"); !ok || among(mode.text, "none false") {
		c.flag(cloudDelete, "")
	}
}

func aws(c *call) {
	service, action := c.operand(0), c.operand(1)
	switch {
	case c.operand(2) == "help":
	case service == "s3" && (action == "rb" || action == "rm" && c.has("--recursive") || action == "sync" && c.has("--delete")),
		hasAnyPrefix(action, "delete- terminate- purge-"):
		c.flag(cloudDelete, "")
	case service == "s3" && among(action, "cp sync mv") && strings.HasPrefix(c.operand(3), "s3://"):
		c.sendsFile(c.operands[2])
	}
}

func sendsOperands(c *call) {
	c.sends(c.w.in.traits)
	for _, file := range c.operands {
		c.sendsFile(file)
	}
}
