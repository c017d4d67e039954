//go:build !purego

// Each loop here does what its portable twin does, and gives the same bytes.

#include "go_asm.h"
#include "textflag.h"

// func askForBMI2() bool
TEXT ·askForBMI2(SB), NOSPLIT, $0-1
	MOVB $0, ret+0(FP)
	XORL AX, AX
	CPUID
	CMPL AX, $7
	JB   done
	MOVL $7, AX
	XORL CX, CX
	CPUID
	BTL  $8, BX
	SETCS ret+0(FP)

done:
	RET

#define LOAD_STRIPE \
	MOVOU (SI), X1;   \
	MOVOU 16(SI), X2; \
	MOVOU 32(SI), X3; \
	MOVOU 48(SI), X4

#define SAME16(at, with, to) \
	MOVOU    at(DI), X0; \
	PCMPEQB  with, X0;   \
	PMOVMSKB X0, to

// SAME sets AX from the stripe that is loaded and the one at DI.
#define SAME \
	SAME16(0, X1, AX);  \
	SAME16(16, X2, BX); \
	SAME16(32, X3, CX); \
	SAME16(48, X4, DX); \
	SHLQ $16, BX;       \
	SHLQ $32, CX;       \
	SHLQ $48, DX;       \
	ORQ  BX, AX;        \
	ORQ  DX, CX;        \
	ORQ  CX, AX

// func sameBytes(a, b *[stripe]byte) uint64
TEXT ·sameBytes(SB), NOSPLIT, $0-24
	MOVQ a+0(FP), SI
	MOVQ b+8(FP), DI
	LOAD_STRIPE
	SAME
	MOVQ AX, ret+16(FP)
	RET

// func sameBytesTwice(a, b, c *[stripe]byte) (ab, ac uint64)
TEXT ·sameBytesTwice(SB), NOSPLIT, $0-40
	MOVQ a+0(FP), SI
	MOVQ b+8(FP), DI
	LOAD_STRIPE
	SAME
	MOVQ AX, ab+24(FP)
	MOVQ c+16(FP), DI
	SAME
	MOVQ AX, ac+32(FP)
	RET

// CODE sets code from the table of small values, or else from value's highest bit.
#define CODE(value, code, small, limit, bias) \
	LEAL    1(value)(value*1), code; \
	BSRL    code, code;              \
	ADDL    $bias, code;             \
	MOVL    value, R15;              \
	ANDL    $(limit-1), R15;         \
	MOVBLZX (small)(R15*1), R15;     \
	CMPL    value, $limit;           \
	CMOVLCS R15, code

#define COPY16(at) \
	MOVOU at(SI)(CX*1), X0; \
	MOVOU X0, at(DI)(CX*1)

// func gatherBMI2(t *codeTables, literals, src *byte, list []sequence, literalsCodes, lengthCodes *byte) (from, to int)
TEXT ·gatherBMI2(SB), NOSPLIT, $8-80
	MOVQ t+0(FP), R8
	MOVQ literals+8(FP), DI
	MOVQ src+16(FP), SI
	MOVQ list_base+24(FP), R9
	MOVQ list_len+32(FP), AX
	MOVQ literalsCodes+48(FP), R10
	MOVQ lengthCodes+56(FP), R11
	LEAQ ·literalsExtraBits(SB), R12
	LEAQ ·lengthExtraBits(SB), R13
	SHLQ $4, AX
	JZ   done
	ADDQ R9, AX
	MOVQ AX, end-8(SP)

next:
	MOVL  sequence_literals(R9), AX
	MOVL  sequence_length(R9), BX
	MOVOU (SI), X0
	MOVOU 16(SI), X1
	MOVOU 32(SI), X2
	MOVOU X0, (DI)
	MOVOU X1, 16(DI)
	MOVOU X2, 32(DI)
	CMPL  AX, $48
	JA    long

copied:
	ADDQ AX, DI
	ADDQ AX, SI
	ADDQ BX, SI
	SUBL $const_leastMatch, BX

	CODE(AX, CX, R10, 64, 18)
	INCL    (codeTables_literals+table_counts)(R8)(CX*4)
	MOVB    CX, (sequence_codes+codes_literals)(R9)
	MOVBLZX (R12)(CX*1), DX
	BZHIQ   DX, AX, AX

	CODE(BX, CX, R11, 128, 35)
	INCL    (codeTables_lengths+table_counts)(R8)(CX*4)
	MOVB    CX, (sequence_codes+codes_length)(R9)
	MOVBLZX (R13)(CX*1), CX
	BZHIQ   CX, BX, BX
	SHLXQ   DX, BX, BX
	ORQ     BX, AX
	ADDL    CX, DX

	MOVL  sequence_offset(R9), BX
	BSRL  BX, CX
	INCL  (codeTables_offsets+table_counts)(R8)(CX*4)
	MOVB  CX, (sequence_codes+codes_offset)(R9)
	BZHIQ CX, BX, BX
	SHLXQ DX, BX, BX
	ORQ   BX, AX
	ADDL  CX, DX

	MOVQ AX, sequence_literals(R9)
	MOVB DX, (sequence_codes+codes_extraBits)(R9)
	ADDQ $sequence__size, R9
	CMPQ R9, end-8(SP)
	JB   next

done:
	SUBQ src+16(FP), SI
	SUBQ literals+8(FP), DI
	MOVQ SI, from+64(FP)
	MOVQ DI, to+72(FP)
	RET

long:
	MOVL $48, CX

more:
	COPY16(0)
	COPY16(16)
	COPY16(32)
	COPY16(48)
	ADDL $64, CX
	CMPL CX, AX
	JB   more
	JMP  copied

// In the two writers, AX has the pending bits, BX their count, and DI the place.
#define FLUSH \
	MOVQ  AX, (DI);   \
	MOVL  BX, CX;     \
	ANDL  $56, CX;    \
	SHRXQ CX, AX, AX; \
	SHRL  $3, CX;     \
	ADDQ  CX, DI;     \
	ANDL  $7, BX

#define STEP(table, code, state) \
	MOVBLZX (sequence_codes+code)(SI), R13;          \
	MOVL    (table+table_codes)(R8)(R13*8), CX;      \
	ADDL    state, CX;                               \
	SHRL    $16, CX;                                 \
	BZHIL   CX, state, DX;                           \
	SHRXL   CX, state, state;                        \
	ADDL    (table+table_codes+4)(R8)(R13*8), state; \
	MOVWLZX (table+table_states)(R8)(state*2), state; \
	SHLXQ   BX, DX, DX;                              \
	ORQ     DX, AX;                                  \
	ADDL    CX, BX

// func writeBitsBMI2(t *codeTables, s *bitsState, out *byte, list []sequence)
TEXT ·writeBitsBMI2(SB), NOSPLIT, $0-48
	MOVQ t+0(FP), R8
	MOVQ s+8(FP), R15
	MOVQ out+16(FP), DI
	MOVQ list_base+24(FP), R9
	MOVQ list_len+32(FP), SI
	SHLQ $4, SI
	JZ   done
	ADDQ R9, SI
	MOVQ bitsState_pending(R15), AX
	MOVQ bitsState_count(R15), BX
	ADDQ bitsState_at(R15), DI
	MOVQ bitsState_literals(R15), R10
	MOVQ bitsState_length(R15), R11
	MOVQ bitsState_offset(R15), R12

next:
	SUBQ $sequence__size, SI
	STEP(codeTables_offsets, codes_offset, R12)
	STEP(codeTables_lengths, codes_length, R11)
	STEP(codeTables_literals, codes_literals, R10)
	MOVBLZX (sequence_codes+codes_extraBits)(SI), R13
	CMPL    R13, $32
	JBE     room
	FLUSH

room:
	SHLXQ BX, sequence_literals(SI), DX
	ORQ   DX, AX
	ADDL  R13, BX
	FLUSH
	CMPQ SI, R9
	JA   next

	SUBQ out+16(FP), DI
	MOVQ AX, bitsState_pending(R15)
	MOVQ BX, bitsState_count(R15)
	MOVQ DI, bitsState_at(R15)
	MOVQ R10, bitsState_literals(R15)
	MOVQ R11, bitsState_length(R15)
	MOVQ R12, bitsState_offset(R15)

done:
	RET

// A group's codes are pushed into DX from the top. The sizes that come with them
// stay in the lowest four bits, which 55 bits of codes do not reach.
#define PUSH(at) \
	MOVBLZX at(SI), CX;     \
	MOVQ    (R8)(CX*8), CX; \
	SHRXQ   CX, DX, DX;     \
	ORQ     CX, DX;         \
	ADDL    CX, R10

// func writeGroupsBMI2(s *bitsState, out *byte, literals []byte, codes *[256]uint64)
TEXT ·writeGroupsBMI2(SB), NOSPLIT, $0-48
	MOVQ  s+0(FP), R15
	MOVQ  out+8(FP), DI
	MOVQ  literals_base+16(FP), R9
	MOVQ  literals_len+24(FP), SI
	MOVQ  codes+40(FP), R8
	TESTQ SI, SI
	JZ    done
	ADDQ  R9, SI
	MOVQ  bitsState_pending(R15), AX
	MOVQ  bitsState_count(R15), BX
	ADDQ  bitsState_at(R15), DI

next:
	SUBQ    $const_groupLiterals, SI
	MOVBLZX 4(SI), CX
	MOVQ    (R8)(CX*8), DX
	MOVL    DX, R10
	PUSH(3)
	PUSH(2)
	PUSH(1)
	PUSH(0)
	MOVL  R10, CX
	NEGL  CX
	SHRXQ CX, DX, DX
	SHLXQ BX, DX, DX
	ORQ   DX, AX
	ADDL  R10, BX
	FLUSH
	CMPQ SI, R9
	JA   next

	SUBQ out+8(FP), DI
	MOVQ AX, bitsState_pending(R15)
	MOVQ BX, bitsState_count(R15)
	MOVQ DI, bitsState_at(R15)

done:
	RET
