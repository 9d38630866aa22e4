package relay

func (p *parts) addReconcile() error { return nil }
