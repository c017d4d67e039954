package testcap

import (
	"fmt"
	"strings"
	"time"
)

// A RelatedCase is traffic in which some connections announce others.
type RelatedCase struct {
	Name string
	// Links lists the labels of each parent and its child, as in "control>data control>more".
	Links string
	Play  func(*Script)
}

const (
	ftpClient, ftpServer = "10.0.0.7:40000", "10.0.0.1:2121"
	caller, callee       = "10.0.0.7:5060", "10.0.0.1:5060"
	stub, resolver       = "10.0.0.7:33333", "10.0.0.53:53"
	rtpPacket            = "\x80\x00\x00\x01\x00\x00\x00\xa0ssrc"
)

// RelatedCases returns traffic of each protocol that announces sessions.
func RelatedCases() []RelatedCase {
	return []RelatedCase{
		{"FTP", "control>passive control>extended control>active control>nat", playFTP},
		{"FTP over IPv6", "control>data", func(s *Script) {
			s.Send("control", "[2001:db8::7]:40000", "[2001:db8::1]:21", "eprt |2|2001:db8::7|5000|\r\n")
			s.Connect("data", "[2001:db8::1]:20", "[2001:db8::7]:5000")
		}},
		{"FTP with segments cut, late and lost", "control>bytes control>late control>lost control>long-lost", playBrokenFTP},
		{"FTP on the same ports again", "first>one second>two second>three", playFTPTwice},
		{"TFTP", "request>transfer broadcast>one broadcast>two", playTFTP},
		{"SIP", "sip>early sip>rtcp sip>video sip>video-rtcp sip>moved", playSIP},
		{"SIP over TCP through a proxy", "in>rtp out>rtp", playProxiedSIP},
		{"calls on the same ports", "first>one second>two", playTwoCalls},
		{"RTSP", "rtsp>rtp rtsp>rtcp other>translated", playRTSP},
		{"ICMP", "one>error-one two>error-two one>again six>too-big", playICMP},
		{"DNS", "first>web first>quic second>later tcp>six", playDNS},
	}
}

func loginToFTP(s *Script, label, client string) {
	s.Connect(label, client, ftpServer)
	s.Send(label, ftpServer, client, "220 FTP server ready\r\n")
	s.Send(label, client, ftpServer, "USER anonymous\r\n")
}

func playFTP(s *Script) {
	loginToFTP(s, "control", ftpClient)
	s.Send("control", ftpServer, ftpClient, "227 Entering Passive Mode (10,0,0,1,19,136).\r\n")
	s.Connect("stranger", "10.0.0.8:40001", "10.0.0.1:5000")
	s.Connect("passive", "10.0.0.7:40001", "10.0.0.1:5000")
	s.Send("passive", "10.0.0.1:5000", "10.0.0.7:40001", "PORT 10,0,0,1,23,112\r\n")
	s.Connect("named-in-a-file", "10.0.0.7:40002", "10.0.0.1:6000")
	s.Connect("second-use", "10.0.0.7:40003", "10.0.0.1:5000")
	s.Send("control", ftpServer, ftpClient, "229 Entering Extended Passive Mode (|||5001|)\r\n")
	s.Connect("extended", "10.0.0.7:40004", "10.0.0.1:5001")
	s.Send("extended", "10.0.0.1:5001", "10.0.0.7:40004", "SSH-2.0-InAFile\r\n")
	s.Send("control", ftpClient, ftpServer, "PORT 10,0,0,7,19,138\r\n")
	s.Connect("active", "10.0.0.1:20", "10.0.0.7:5002")
	s.Send("control", ftpServer, ftpClient, "227 =192,168,1,1,19,139\r\n")
	s.Connect("nat", "10.0.0.7:40005", "10.0.0.1:5003")
	s.Send("control", ftpServer, ftpClient, "229 Entering Extended Passive Mode (|||5004|)\r\n")
	s.Wait(6 * time.Minute)
	s.Connect("expired", "10.0.0.7:40006", "10.0.0.1:5004")
}

func playBrokenFTP(s *Script) {
	loginToFTP(s, "control", ftpClient)
	s.Send("control", ftpServer, ftpClient, strings.Split("229 Ok (|||5000|)\r\n", "")...)
	s.Connect("bytes", "10.0.0.7:40001", "10.0.0.1:5000")
	late := s.Next(ftpClient, ftpServer, "PORT 10,0,")
	s.Send("control", ftpClient, ftpServer, "0,7,19,137\r\n")
	s.Add("control", late)
	s.Connect("late", "10.0.0.1:20", "10.0.0.7:5001")
	s.Next(ftpClient, ftpServer, "RETR lost\r\n")
	s.Send("control", ftpClient, ftpServer, "PORT 10,0,0,7,19,138\r\n")
	s.Connect("lost", "10.0.0.1:20", "10.0.0.7:5002")
	s.Send("control", ftpClient, ftpServer, "NOOP\r\n", "NOOP\r\n", "NOOP\r\n", "NOOP\r\n", "PORT 10,0,0,7,", "19,139\r\n")
	s.Connect("long-lost", "10.0.0.1:20", "10.0.0.7:5003")
}

func playFTPTwice(s *Script) {
	for i, labels := range [][2]string{{"first", "one"}, {"second", "two"}} {
		client := fmt.Sprint("10.0.0.7:", 40000+i)
		loginToFTP(s, labels[0], client)
		s.Send(labels[0], client, ftpServer, "PORT 10,0,0,7,19,136\r\n")
		s.Connect(labels[1], "10.0.0.1:20", "10.0.0.7:5000")
		s.Send(labels[1], "10.0.0.1:20", "10.0.0.7:5000", "a file")
	}
	s.Connect("unannounced", "10.0.0.1:20", "10.0.0.7:5000")
	sameNumbers := Handshake("10.0.0.1:20", "10.0.0.7:5001")
	s.Add("unannounced", append(sameNumbers, TCP("10.0.0.1:20", "10.0.0.7:5001", Segment{Seq: 1, Ack: 1, Flags: "FA"}))...)
	s.Send("second", "10.0.0.7:40001", ftpServer, "PORT 10,0,0,7,19,137\r\n")
	s.Add("three", sameNumbers...)
}

func playTFTP(s *Script) {
	s.Datagram("request", "10.0.0.7:2000", "10.0.0.1:6969", "\x00\x01boot\x00Octet\x00")
	s.Datagram("not-tftp", "10.0.0.1:3001", "10.0.0.7:2000", "hello")
	s.Datagram("transfer", "10.0.0.1:3000", "10.0.0.7:2000", "\x00\x03\x00\x01data")
	s.Datagram("transfer", "10.0.0.7:2000", "10.0.0.1:3000", "\x00\x04\x00\x01")
	s.Datagram("broadcast", "10.0.0.8:2000", "255.255.255.255:69", "\x00\x01boot\x00netascii\x00")
	s.Datagram("one", "10.0.0.1:3000", "10.0.0.8:2000", "\x00\x03\x00\x01data")
	s.Datagram("two", "10.0.0.2:3000", "10.0.0.8:2000", "\x00\x05\x00\x01no\x00")
}

func invite(sdp ...string) string {
	body := "v=0\r\n" + strings.Join(sdp, "\r\n") + "\r\n"
	return fmt.Sprintf("INVITE sip:b@example.com SIP/2.0\r\nContent-Type: application/sdp\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
}

func playSIP(s *Script) {
	s.Add("sip", Fragment(UDP(caller, callee, []byte(invite(
		"c=IN IP4 10.1.0.7", "m=audio 4000 RTP/AVP 0",
		"m=video 4010 RTP/AVP 96", "c=IN IP4 10.1.0.8", "a=rtcp:4020",
		"m=audio 4030 RTP/AVP 0", "a=rtcp-mux",
	))), 1, 128)...)
	s.Datagram("early", "10.1.0.1:6000", "10.1.0.7:4000", rtpPacket)
	s.Datagram("rtcp", "10.1.0.7:4001", "10.1.0.1:6001", rtpPacket)
	s.Datagram("video", "10.1.0.1:6010", "10.1.0.8:4010", rtpPacket)
	s.Datagram("video-rtcp", "10.1.0.1:6011", "10.1.0.8:4020", rtpPacket)
	s.Datagram("other-host", "10.1.0.1:6010", "10.1.0.7:4010", rtpPacket)
	s.Datagram("not-rtcp", "10.1.0.1:6011", "10.1.0.8:4011", rtpPacket)
	s.Datagram("not-muxed", "10.1.0.1:6031", "10.1.0.7:4031", rtpPacket)
	for range 10 {
		s.Wait(time.Minute)
		s.Datagram("early", "10.1.0.7:4000", "10.1.0.1:6000", rtpPacket)
	}
	s.Datagram("moved", "10.1.0.2:7000", "10.1.0.7:4040", rtpPacket)
	s.Datagram("sip", callee, caller, invite("c=IN IP4 10.1.0.2", "m=audio 7000 RTP/AVP 0"))
	s.Datagram("moved", "10.1.0.2:7000", "10.1.0.7:4040", rtpPacket)
}

func playProxiedSIP(s *Script) {
	offer := invite("c=IN IP4 10.0.0.9", "m=audio 4000 RTP/AVP 0", "c=IN IP4 10.0.0.7")
	s.Connect("in", "10.0.0.7:40000", "10.0.0.1:5080")
	s.Send("in", "10.0.0.7:40000", "10.0.0.1:5080", strings.Split(offer, "")...)
	s.Send("out", "10.0.0.1:40000", "10.0.0.2:5060", offer)
	s.Datagram("rtp", "10.0.0.2:6000", "10.0.0.7:4000", rtpPacket)
	s.Datagram("overridden", "10.0.0.2:6000", "10.0.0.9:4000", rtpPacket)
}

func playTwoCalls(s *Script) {
	for i, labels := range [][2]string{{"first", "one"}, {"second", "two"}} {
		client := fmt.Sprint("10.0.0.7:", 40000+i)
		s.Send(labels[0], client, callee, invite("c=IN IP4 10.0.0.7", "m=audio 4000 RTP/AVP 0"))
		s.Send(labels[0], callee, client, invite("c=IN IP4 10.0.0.1", "m=audio 6000 RTP/AVP 0"))
		s.Datagram(labels[1], "10.0.0.7:4000", "10.0.0.1:6000", rtpPacket)
		s.Datagram(labels[1], "10.0.0.1:6000", "10.0.0.7:4000", rtpPacket)
		s.Wait(10 * time.Second)
	}
}

func playRTSP(s *Script) {
	const server = "10.0.0.1:8554"
	setUp := func(label, client, ports string) {
		transport := "Transport: RTP/AVP;unicast;client_port=" + ports
		s.Connect(label, client, server)
		s.Send(label, client, server, "SETUP rtsp://camera/1 RTSP/1.0\r\nCSeq: 1\r\n"+transport+"\r\n\r\n")
		s.Send(label, server, client, "RTSP/1.0 200 OK\r\nCSeq: 1\r\n"+transport+";server_port=6970-6971\r\n\r\n")
	}
	setUp("rtsp", "10.0.0.7:40000", "4000-4001")
	s.Wait(2 * time.Second)
	setUp("other", "10.0.0.7:40001", "4002-4003")
	s.Datagram("rtp", "10.0.0.1:6970", "10.0.0.7:4000", rtpPacket)
	s.Datagram("rtcp", "10.0.0.7:4001", "10.0.0.1:6971", rtpPacket)
	s.Datagram("translated", "10.0.0.1:6970", "10.0.0.7:61000", rtpPacket)
	s.Datagram("stranger", "10.0.0.1:6970", "10.0.0.8:4000", rtpPacket)
}

func playICMP(s *Script) {
	one, two := UDP("10.0.0.7:2000", "10.0.0.1:161", nil), TCP("10.0.0.7:2001", "10.0.0.1:80", Segment{Flags: "S"})
	unreachable := func(label string, cause []byte) {
		s.Add(label, ICMP("10.0.0.254", "10.0.0.7", 3, 1, RawIP(cause)[:28]))
	}
	s.Add("one", one)
	s.Add("two", two)
	unreachable("error-one", one)
	unreachable("error-two", two)
	unreachable("not-captured", UDP("10.0.0.7:2002", "10.0.0.1:161", nil))
	unreachable("again", one)
	six := UDP("[2001:db8::7]:2000", "[2001:db8::1]:443", nil)
	s.Add("six", six)
	s.Add("too-big", ICMP("2001:db8::fe", "2001:db8::7", 2, 0, RawIP(six)))
	s.Wait(time.Hour)
	unreachable("much-later", one)
}

func playDNS(s *Script) {
	answer := DNSAnswer("example.com", time.Minute, "192.0.2.1", "192.0.2.2")
	s.Connect("before", "10.0.0.7:40000", "192.0.2.1:443")
	s.Add("first", UDP(stub, resolver, DNSQuery("example.com")), UDP(resolver, stub, answer))
	s.Send("before", "10.0.0.7:40000", "192.0.2.1:443", "data")
	s.Connect("web", "10.0.0.7:40001", "192.0.2.1:443")
	s.Datagram("quic", "10.0.0.7:40002", "192.0.2.2:443", "data")
	s.Connect("other-client", "10.0.0.8:40001", "192.0.2.1:443")
	s.Connect("inbound", "192.0.2.1:40001", "10.0.0.7:22")
	s.Add("second", UDP(resolver, "10.0.0.7:33334", answer))
	s.Wait(3 * time.Minute)
	s.Connect("later", "10.0.0.7:40003", "192.0.2.1:443")
	s.Wait(3 * time.Hour)
	s.Connect("expired", "10.0.0.7:40004", "192.0.2.1:443")
	stream := string(DNSOverTCP(DNSAnswer("example.com", time.Minute, "2001:db8:1::1")))
	s.Send("tcp", "[2001:db8::53]:53", "[2001:db8::7]:33333", stream[:1], stream[1:20], stream[20:])
	s.Connect("six", "[2001:db8::7]:40000", "[2001:db8:1::1]:443")
}
