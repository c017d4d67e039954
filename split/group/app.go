package group

import (
	"strings"

	"github.com/capsplit/capsplit/pcapio/dissect"
	"github.com/capsplit/capsplit/split/names"
)

var _ = register(Kind{
	Name:  "app",
	Help:  "the sessions of one application protocol, told by content on any port",
	build: fixedRule(unlabelled(appNames{})),
})

const appPrefix = "App_"

// appNames makes names such as App_ssh. A key holds the protocol's number.
type appNames struct{}

func (appNames) labelOf(found *names.Names) string { return found.App.String() }

func (n appNames) keyOfLabel(label string) dissect.Flow {
	key, _ := n.parseName(appPrefix + label)
	return key
}

func (appNames) appendName(dst []byte, key *dissect.Flow) []byte {
	return append(append(dst, appPrefix...), names.App(key.Src[0]).String()...)
}

func (appNames) parseName(name string) (key dissect.Flow, ok bool) {
	label, ok := strings.CutPrefix(name, appPrefix)
	if !ok {
		return key, false
	}
	app, err := names.ParseApp(label)
	return dissect.Flow{Src: dissect.Addr{byte(app)}, Version: notAnAddress}, err == nil
}

func (appNames) longest() int { return len(appPrefix) + names.MaxAppName }
