package relay

func (p *parts) addOps() error { return nil }
