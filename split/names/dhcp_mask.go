package names

// inDHCP zeroes the server's name, the boot file, and the options that hold names.
func (e *eraser) inDHCP(message []byte) {
	const (
		serverName, cookie, options, magic = 44, 236, 240, "\x63\x82\x53\x63"

		pad, hostName, domain, rootPath, nisDomain, clientID, tftpServer, bootFile = 0, 12, 15, 17, 40, 61, 66, 67
		fullName, captivePortal, searchList, sipServers, proxyURL, end             = 81, 114, 119, 120, 252, 255
		hardwareIDSize                                                             = 7
	)
	if len(message) <= serverName || message[0] != 1 && message[0] != 2 {
		return
	}
	e.erase(message[serverName:min(cookie, len(message))])
	if len(message) < options || string(message[cookie:options]) != magic {
		return
	}
	for c := (cursor{rest: message[options:]}); len(c.rest) > 0; {
		code := c.uint8()
		if code == pad || code == end {
			continue
		}
		switch value := c.takeAtMost(c.uint8()); code {
		case hostName, domain, rootPath, nisDomain, tftpServer, bootFile, fullName, captivePortal, searchList, sipServers, proxyURL:
			e.erase(value)
		case clientID:
			if len(value) != hardwareIDSize || value[0] != 1 {
				e.erase(value)
			}
		}
	}
}

// inDHCPv6 zeroes the options that hold names, also in messages that relays pass on.
func (e *eraser) inDHCPv6(message []byte) {
	const (
		relayForward, relayReply, header, relayHeader = 12, 13, 4, 34

		relayed, sipDomains, searchList, nisDomain, fullName, ntpServer, bootURL, aftrName, captivePortal = 9, 21, 24, 29, 39, 56, 59, 64, 103
	)
	for len(message) > 0 {
		c := cursor{rest: message}
		if message[0] == relayForward || message[0] == relayReply {
			c.takeAtMost(relayHeader)
		} else {
			c.takeAtMost(header)
		}
		message = nil
		for len(c.rest) > 0 {
			switch code, value := c.uint16(), c.takeAtMost(c.uint16()); code {
			case relayed:
				message = value
			case sipDomains, searchList, nisDomain, fullName, ntpServer, bootURL, aftrName, captivePortal:
				e.erase(value)
			}
		}
	}
}
