package relay

import (
	"context"

	"github.com/payezz/connect-relay/relay/api"
	"github.com/payezz/connect-relay/relay/manage"
)

func (p *parts) addAPI() (err error) {
	if p.manage, err = manage.New(p.config, p.store, p.ingest, p.dispatcher, p.log); err != nil {
		return err
	}
	p.run(p.manage.Run)
	context.AfterFunc(p.stopping, p.manage.Drain)
	api.Mount(p.echo, p.manage, p.log)
	return nil
}
