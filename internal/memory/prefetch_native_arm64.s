#include "textflag.h"

// func Prefetch(data []byte)
TEXT ·Prefetch(SB), NOSPLIT, $0-24
	MOVD data_base+0(FP), R0
	MOVD data_len+8(FP), R1
	ADD  R0, R1
	B    test

loop:
	PRFM (R0), PLDL1KEEP
	ADD  $64, R0

test:
	CMP R1, R0
	BLO loop
	RET

// func PrefetchEach(pieces [][]byte)
TEXT ·PrefetchEach(SB), NOSPLIT, $0-24
	MOVD pieces_base+0(FP), R2
	MOVD pieces_len+8(FP), R3
	B    more

piece:
	MOVD (R2), R0
	MOVD 8(R2), R1
	ADD  $24, R2
	ADD  R0, R1

line:
	PRFM (R0), PLDL1KEEP
	ADD  $64, R0
	CMP  R1, R0
	BLO  line

more:
	SUBS $1, R3
	BGE  piece
	RET

// func PrefetchLines(places []unsafe.Pointer)
TEXT ·PrefetchLines(SB), NOSPLIT, $0-24
	MOVD places_base+0(FP), R2
	MOVD places_len+8(FP), R3
	B    more

place:
	MOVD.P 8(R2), R0
	PRFM   (R0), PLDL1KEEP

more:
	SUBS $1, R3
	BGE  place
	RET
