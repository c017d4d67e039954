#include "textflag.h"

// func Bytes(data []byte)
TEXT ·Bytes(SB), NOSPLIT, $0-24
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
