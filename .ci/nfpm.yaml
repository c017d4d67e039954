# The .deb and the .rpm. .ci/dist sets the variables and stages the files.
name: capsplit
arch: ${GOARCH}
platform: linux
version: ${VERSION}
section: net
priority: optional
maintainer: The capsplit authors
homepage: https://github.com/capsplit/capsplit
license: MIT
description: |-
  Split pcap and pcapng captures, or store them in one indexed archive
  capsplit writes a file for each session, host, time slice or other group,
  and takes SplitCap's command line.
umask: 0o022
rpm:
  buildhost: localhost
contents:
  - {src: "${BINARY}", dst: /usr/bin/capsplit, expand: true, file_info: {mode: 0755}}
  - {src: "${STAGE}/man/*.1.gz", dst: /usr/share/man/man1/, expand: true, file_info: {mode: 0644}}
  - {src: "${STAGE}/capsplit.bash", dst: /usr/share/bash-completion/completions/capsplit, expand: true, file_info: {mode: 0644}}
  - {src: "${STAGE}/capsplit.fish", dst: /usr/share/fish/vendor_completions.d/capsplit.fish, expand: true, file_info: {mode: 0644}}
  - {src: "${STAGE}/capsplit.zsh", dst: /usr/share/zsh/vendor-completions/_capsplit, packager: deb, expand: true, file_info: {mode: 0644}}
  - {src: "${STAGE}/capsplit.zsh", dst: /usr/share/zsh/site-functions/_capsplit, packager: rpm, expand: true, file_info: {mode: 0644}}
  # Not `type: tree`, which would keep the checkout's file times.
  - {src: docs, dst: /usr/share/doc/capsplit}
  - {dst: /usr/share/doc/capsplit, type: dir}
  - {dst: /usr/share/doc/capsplit/cluster, type: dir}
  - {dst: /usr/share/doc/capsplit/developers, type: dir}
  - {src: dist/LICENSES.txt, dst: /usr/share/doc/capsplit/copyright, file_info: {mode: 0644}}
