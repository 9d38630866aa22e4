package relay

func (p *parts) addConsole() error { return nil }
