package match

import (
	"slices"
	"strings"
	"unicode"

	"github.com/capsplit/capsplit/internal/text"
)

// A role is what a column's heading says about its cells.
type role uint8

const (
	unknownRole role = iota
	// remark is for columns that hold no indicator, even if a cell looks like one.
	remark
	// typeOfIndicator says what kind of indicator its row has.
	typeOfIndicator
	// The rest hold indicators. Only the columns with the highest of these roles in a table are read.
	hashes
	qualifiedIndicators // such as resolved_ip
	plainIndicators     // such as ip
	generalIndicators   // such as ioc, which has every kind
)

// The words of headings, in lower case and without what separates them.
var (
	generalHeadings = strings.Fields(`indicator indicators ioc iocs iocvalue indicatorvalue value observable observablevalue attributevalue`)
	typeHeadings    = strings.Fields(`type indicatortype ioctype observabletype attributetype`)
	hashHeadings    = strings.Fields(`md5 sha1 sha256 sha512 hash ja3`)
	plainHeadings   = strings.Fields(`ip ips ipv4 ipv6 ipaddress ipaddr ipadresse address addr adresse dstip destip destinationip srcip sourceip
		cidr network subnet netblock domain domains domainname host hostname fqdn sni url urls uri ja4`)
	remarkWords = strings.Fields(`reporter reported reference references ref link report detail details source author submitter
		comment comments description note notes remark tag tags date time seen registrar victim sensor file filename malware`)
)

func wordsOf(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

func roleOf(heading string) role {
	whole, words := text.PlainHeading(heading), wordsOf(heading)
	switch {
	case whole == "":
		return unknownRole
	case slices.Contains(generalHeadings, whole):
		return generalIndicators
	case slices.Contains(typeHeadings, whole):
		return typeOfIndicator
	case slices.Contains(plainHeadings, whole):
		return plainIndicators
	case slices.Contains(hashHeadings, words[len(words)-1]):
		return hashes
	case slices.Contains(plainHeadings, words[len(words)-1]) && (words[0] == "malware" || !hasRemarkWord(words)):
		return qualifiedIndicators
	case hasRemarkWord(words):
		return remark
	}
	return unknownRole
}

func hasRemarkWord(words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return slices.Contains(remarkWords, word) })
}

// The types that MISP, OTX, ThreatFox and Zeek give their indicators.
var (
	// misleadingTypes have values that may look like a name or a URL, and are none to look for.
	misleadingTypes = strings.Fields(`file filename filepath attachment emailattachment malwaresample pdb link reference text comment other
		username software useragent mutex regkey emailsubject yara vulnerability`)
	networkTypes = strings.Fields(`ip ipdst ipsrc ipport ipv4 ipv6 addr subnet cidr domain hostname url`)
)

// baseType returns the plain first type of a pair such as filename|md5.
func baseType(pair string) string {
	first, _, _ := strings.Cut(pair, "|")
	return strings.TrimPrefix(text.PlainHeading(first), "intel")
}
