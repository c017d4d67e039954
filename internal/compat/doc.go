// Package compat holds the tests that keep released programs and files working.
package compat
