package relay

import "github.com/payezz/connect-relay/relay/console"

func (p *parts) addConsole() error { return console.Mount(p.echo, p.manage, p.config, p.log) }
