//go:build !purego

#include "go_asm.h"
#include "textflag.h"

#define COPY64(at) \
	MOVOU (SI)(at*1), X0;   \
	MOVOU 16(SI)(at*1), X1; \
	MOVOU 32(SI)(at*1), X2; \
	MOVOU 48(SI)(at*1), X3; \
	MOVOU X0, (DI)(at*1);   \
	MOVOU X1, 16(DI)(at*1); \
	MOVOU X2, 32(DI)(at*1); \
	MOVOU X3, 48(DI)(at*1)

// func copyAll(dst []byte, pieces [][]byte)
//
// R8 is the next piece to copy, R9 the next to ask for, and R10 their end.
TEXT ·copyAll(SB), NOSPLIT, $0-48
	MOVQ  dst_base+0(FP), DI
	MOVQ  pieces_base+24(FP), R8
	MOVQ  pieces_len+32(FP), R10
	TESTQ R10, R10
	JZ    done
	LEAQ  (R10)(R10*2), R10
	LEAQ  (R8)(R10*8), R10
	MOVQ  R8, R9
	MOVL  $const_firstBytes, R11

ask:
	MOVQ    (R9), AX
	MOVQ    8(R9), BX
	ADDQ    $24, R9
	CMPQ    BX, R11
	CMOVQHI R11, BX

	// Its first, middle and last byte need no branch, and cover a small packet.
	PREFETCHT0 (AX)
	PREFETCHT0 -1(AX)(BX*1)
	MOVQ       BX, CX
	SHRQ       $1, CX
	PREFETCHT0 (AX)(CX*1)
	CMPQ       BX, $128
	JBE        asked
	ADDQ       AX, BX
	ADDQ       $64, AX

line:
	PREFETCHT0 (AX)
	ADDQ       $64, AX
	CMPQ       AX, BX
	JB         line

asked:
	LEAQ (24*const_ahead)(R8), AX
	CMPQ R9, R10
	JEQ  piece
	CMPQ R9, AX
	JB   ask

piece:
	// A last copy that overlaps the one before takes what is left of a piece.
	MOVQ (R8), SI
	MOVQ 8(R8), BX
	XORL CX, CX
	MOVQ BX, DX
	SUBQ $64, DX
	JB   short

long:
	COPY64(CX)
	ADDQ $64, CX
	CMPQ CX, DX
	JB   long
	COPY64(DX)

copied:
	ADDQ BX, DI
	ADDQ $24, R8
	CMPQ R9, R10
	JNE  ask
	CMPQ R8, R10
	JNE  piece

done:
	RET

short:
	ADDQ $48, DX
	JS   bytes

sixteen:
	MOVOU (SI)(CX*1), X0
	MOVOU X0, (DI)(CX*1)
	ADDQ  $16, CX
	CMPQ  CX, DX
	JB    sixteen
	MOVOU (SI)(DX*1), X0
	MOVOU X0, (DI)(DX*1)
	JMP   copied

bytes:
	CMPQ CX, BX
	JEQ  copied
	MOVB (SI)(CX*1), AX
	MOVB AX, (DI)(CX*1)
	INCQ CX
	JMP  bytes
