package dissect

// ServiceName returns the name of the service that usually has a port of a protocol, or "".
func ServiceName(port uint16, protocol uint8) string {
	if port == 53 { // which everyone knows by its second name
		return "dns"
	}
	for _, s := range services {
		if s.port == port && (s.protocol == both || s.protocol == protocol) {
			return s.name
		}
	}
	return ""
}
