#include "textflag.h"

// func Prefetch(data []byte)
TEXT ·Prefetch(SB), NOSPLIT, $0-24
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

// func PrefetchEach(pieces [][]byte)
TEXT ·PrefetchEach(SB), NOSPLIT, $0-24
	MOVQ pieces_base+0(FP), SI
	MOVQ pieces_len+8(FP), CX
	JMP  more

piece:
	MOVQ (SI), AX
	MOVQ 8(SI), BX
	ADDQ $24, SI
	ADDQ AX, BX

	// The first and last lines need no branch, and are all that a small packet has.
	PREFETCHT0 (AX)
	PREFETCHT0 -1(BX)
	SUBQ       $128, BX
	JMP        test

line:
	ADDQ       $64, AX
	PREFETCHT0 (AX)

test:
	CMPQ AX, BX
	JLT  line

more:
	DECQ CX
	JGE  piece
	RET

// func PrefetchLines(places []unsafe.Pointer)
TEXT ·PrefetchLines(SB), NOSPLIT, $0-24
	MOVQ places_base+0(FP), SI
	MOVQ places_len+8(FP), CX
	JMP  more

place:
	MOVQ       (SI), AX
	ADDQ       $8, SI
	PREFETCHT0 (AX)

more:
	DECQ CX
	JGE  place
	RET
