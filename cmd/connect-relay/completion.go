package main

import "fmt"

// completionScripts have the shell ask the program itself, with the line so far in COMP_LINE.
var completionScripts = map[string]string{
	"bash": `complete -C connect-relay connect-relay`,
	"zsh":  `autoload -U +X bashcompinit && bashcompinit; complete -C connect-relay connect-relay`,
	"fish": `complete -c connect-relay -f -a '(env COMP_LINE=(commandline -cp) connect-relay)'`,
}

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (c *completionCommand) Run(std streams) error {
	_, err := fmt.Fprintln(std.Out, completionScripts[c.Shell])
	return err
}
