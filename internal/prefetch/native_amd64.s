#include "textflag.h"

// func Bytes(data []byte)
TEXT ·Bytes(SB), NOSPLIT, $0-24
	MOVQ data_base+0(FP), AX
	MOVQ data_len+8(FP), BX
	ADDQ AX, BX
	JMP  test

loop:
	PREFETCHT0 (AX)
	ADDQ       $64, AX

test:
	CMPQ AX, BX
	JB   loop
	RET
