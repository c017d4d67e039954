//go:build !purego

// Each loop here does what its portable version does, and gives the same bytes.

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
	ANDL $0x108, BX // BMI1 and BMI2
	CMPL BX, $0x108
	JNE  done
	MOVL $0x80000001, AX
	CPUID
	BTL  $5, CX // LZCNT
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

// RUN_STARTS is runStarts.
#define RUN_STARTS(same, to) \
	MOVQ same, DX; \
	SHRQ $1, DX;   \
	ANDQ same, DX; \
	MOVQ DX, to;   \
	SHRQ $1, to;   \
	ANDQ DX, to

// EXTEND is sequences.extend, for a match that begins at R12 and ends at R13.
#define EXTEND(plain, second, shift, stored, done) \
	MOVQ    R12, AX;                          \
	MOVL    sequences_recent(R8), BX;         \
	SUBQ    R14, AX;                          \
	MOVQ    R13, R14;                         \
	SUBQ    R12, R13;                         \
	MOVL    $const_repeatOffset, CX;          \
	CMPL    R11, BX;                          \
	JNE     plain;                            \
	TESTL   AX, AX;                           \
	JNZ     stored;                           \
	CMPQ    R15, sequences_list(R8);          \
	JEQ     plain;                            \
	ADDL    R13, (sequence_length-sequence__size)(R15); \
	JMP     done;                             \
plain:                                        \
	MOVL    (sequences_recent+4)(R8), DX;     \
	MOVL    $2, CX;                           \
	CMPL    R11, DX;                          \
	JEQ     second;                           \
	LEAL    3(R11), CX;                       \
	CMPL    R11, (sequences_recent+8)(R8);    \
	MOVL    DX, (sequences_recent+8)(R8);     \
	JNE     shift;                            \
	MOVL    $3, CX;                           \
second:                                       \
	CMPL    AX, $1;                           \
	SBBL    $0, CX;                           \
shift:                                        \
	MOVL    R11, sequences_recent(R8);        \
	MOVL    BX, (sequences_recent+4)(R8);     \
stored:                                       \
	MOVL    AX, sequence_literals(R15);       \
	MOVL    R13, sequence_length(R15);        \
	MOVL    CX, sequence_offset(R15);         \
	ADDQ    $sequence__size, R15;             \
done:

// func matchHeadersBMI2(s *sequences, src unsafe.Pointer, at, end, sameKind, sameSize int) (distance int)
//
// SI is the place and R10 the end, both as pointers. R11 is the distance, R14
// covered as a pointer, and R15 the next sequence.
TEXT ·matchHeadersBMI2(SB), NOSPLIT, $8-56
	MOVQ s+0(FP), R8
	MOVQ src+8(FP), SI
	MOVQ end+24(FP), R10
	MOVQ sequences_covered(R8), R14
	ADDQ SI, R10
	ADDQ SI, R14
	ADDQ at+16(FP), SI
	MOVQ sequences_count(R8), R15
	SHLQ $4, R15
	ADDQ sequences_list(R8), R15

	LOAD_STRIPE
	MOVQ sameKind+32(FP), R11
	MOVQ SI, DI
	SUBQ R11, DI
	SAME
	MOVQ AX, R9
	MOVQ SI, DI
	SUBQ sameSize+40(FP), DI
	SAME
	RUN_STARTS(R9, BX)
	RUN_STARTS(AX, CX)
	POPCNTQ BX, BX
	POPCNTQ CX, CX
	CMPQ    CX, BX
	CMOVQCC AX, R9
	CMOVQCC sameSize+40(FP), R11
	MOVQ    R11, distance+48(FP)
	LEAQ    const_leastMatch(SI), AX
	CMPQ    AX, R10
	JA      finished

stripe:
	// CX becomes how many bytes count: those before the end, or else before an open run.
	MOVQ    R9, CX
	NOTQ    CX
	LZCNTQ  CX, AX
	MOVL    $const_stripe, CX
	SUBL    AX, CX
	MOVQ    R10, DI
	SUBQ    SI, DI
	CMPQ    DI, $const_stripe
	CMOVQCS DI, CX
	MOVQ    CX, closed-8(SP)
	BZHIQ   CX, R9, AX
	RUN_STARTS(AX, BX)
	TESTQ   BX, BX
	JZ      runsDone

	// R9 has the first byte of each run, and DI the last at which leastMatch begin.
	LEAQ   (BX)(BX*1), AX
	ANDNQ  BX, AX, R9
	MOVQ   BX, AX
	SHRQ   $1, AX
	ANDNQ  BX, AX, DI
	TZCNTQ R9, R12
	TZCNTQ DI, R13
	ADDQ   SI, R12
	LEAQ   const_leastMatch(SI)(R13*1), R13
	EXTEND(plain1, second1, shift1, stored1, done1)
	BLSRQ  R9, R9
	JZ     runsDone

run:
	BLSRQ  DI, DI
	TZCNTQ R9, AX
	TZCNTQ DI, BX
	ADDQ   SI, AX
	LEAQ   const_leastMatch(SI)(BX*1), BX
	MOVQ   AX, CX
	SUBQ   R14, CX
	MOVQ   BX, R14
	SUBQ   AX, BX
	MOVL   CX, sequence_literals(R15)
	MOVL   BX, sequence_length(R15)
	MOVL   $const_repeatOffset, sequence_offset(R15)
	ADDQ   $sequence__size, R15
	BLSRQ  R9, R9
	JNZ    run

runsDone:
	MOVQ closed-8(SP), AX
	ADDQ AX, SI
	TESTQ AX, AX
	JNZ  next

	// The whole stripe is equal.
	MOVQ SI, R12
	LEAQ const_stripe(SI), R13
	MOVQ R13, SI
	EXTEND(plain2, second2, shift2, stored2, done2)

next:
	LEAQ const_leastMatch(SI), AX
	CMPQ AX, R10
	JA   finished
	LOAD_STRIPE
	MOVQ SI, DI
	SUBQ R11, DI
	SAME
	MOVQ AX, R9
	JMP  stripe

finished:
	SUBQ src+8(FP), R14
	MOVQ R14, sequences_covered(R8)
	SUBQ sequences_list(R8), R15
	SHRQ $4, R15
	MOVQ R15, sequences_count(R8)
	RET

// CODES sets to from a table of short values, or else from value's highest bit.
#define CODES(value, to, table, bias, place, short, done) \
	CMPL   value, $const_shortValues;         \
	JB     short;                             \
	LZCNTL value, to;                         \
	XORL   $31, to;                           \
	IMULL  $(1+(1<<(8*place))), to;           \
	ADDL   $((bias+1)<<(8*place)), to;        \
	JMP    done;                              \
short:                                        \
	MOVL   table(R10)(value*4), to;           \
done:

#define COPY16(at) \
	MOVOU at(SI)(CX*1), X0; \
	MOVOU X0, at(DI)(CX*1)

// func gatherBMI2(t *codeTables, literals, src *byte, list []sequence, short *shortCodes) (from, to int)
//
// CX and DX take the codes of the literals and of the length, as words. Each begins
// with its count of extra bits, which is all that BZHI and SHLX look at.
TEXT ·gatherBMI2(SB), NOSPLIT, $0-72
	MOVQ t+0(FP), R8
	MOVQ literals+8(FP), DI
	MOVQ src+16(FP), SI
	MOVQ list_base+24(FP), R9
	MOVQ list_len+32(FP), R11
	MOVQ short+48(FP), R10
	SHLQ $4, R11
	JZ   done
	ADDQ R9, R11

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
	MOVL AX, CX
	ORL  BX, CX
	CMPL CX, $const_shortValues
	JAE  large
	MOVL shortCodes_literals(R10)(AX*4), CX
	MOVL shortCodes_lengths(R10)(BX*4), DX

coded:
	BZHIQ   CX, AX, AX
	BZHIQ   DX, BX, BX
	SHLXQ   CX, BX, BX
	ORQ     BX, AX
	RORXL   $(8*codes_literals), CX, BX
	MOVBLZX BX, BX
	INCL    (codeTables_literals+table_counts)(R8)(BX*4)
	ADDL    DX, CX
	SHRL    $(8*codes_length), DX
	INCL    (codeTables_lengths+table_counts)(R8)(DX*4)

	MOVL   sequence_offset(R9), BX
	LZCNTL BX, DX
	XORL   $31, DX
	INCL   (codeTables_offsets+table_counts)(R8)(DX*4)
	BZHIQ  DX, BX, BX
	SHLXQ  CX, BX, BX
	ORQ    BX, AX
	IMULL  $(1+(1<<(8*codes_offset))), DX
	ADDL   DX, CX

	MOVQ AX, sequence_literals(R9)
	MOVL CX, sequence_codes(R9)
	ADDQ $sequence__size, R9
	CMPQ R9, R11
	JB   next

done:
	SUBQ src+16(FP), SI
	SUBQ literals+8(FP), DI
	MOVQ SI, from+56(FP)
	MOVQ DI, to+64(FP)
	RET

large:
	CODES(AX, CX, shortCodes_literals, const_literalsCodeBias, codes_literals, fewLiterals, literalsDone)
	CODES(BX, DX, shortCodes_lengths, const_lengthCodeBias, codes_length, shortLength, lengthDone)
	JMP coded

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
