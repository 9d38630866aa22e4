package relay

func (p *parts) addAPI() error { return nil }
