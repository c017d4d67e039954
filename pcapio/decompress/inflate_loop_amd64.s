//go:build !purego

#include "go_asm.h"
#include "textflag.h"

#define ENTRY  AX
#define TABLES BX
#define IN     SI
#define OUT    DI
#define BITS   R8
#define COUNT  R9  // Only its low six bits count, so a whole entry can be subtracted.
#define INEND  R10
#define OUTEND R11
#define WINDOW R12
#define MARK   R13 // COUNT ahead of the symbol, to which a stop goes back
#define LENGTH R14

// REFILL makes COUNT at least 56, and all 64 of BITS valid.
#define REFILL \
	SHLXQ COUNT, (IN), CX; \
	ORQ   CX, BITS;        \
	MOVL  COUNT, CX;       \
	NOTL  CX;              \
	ANDL  $56, CX;         \
	SHRL  $3, CX;          \
	ADDQ  CX, IN;          \
	ORL   $56, COUNT

#define LOOKUP \
	MOVL BITS, CX;                        \
	ANDL $((1<<const_literalBits)-1), CX; \
	MOVL tables_literals(TABLES)(CX*4), ENTRY

#define CONSUME \
	SHRXQ ENTRY, BITS, BITS; \
	SUBL  ENTRY, COUNT

// A run of literals is bound by the delay from one lookup to the next.
#define LITERAL(offset) \
	BEXTRQ ENTRY, BITS, CX;    \
	CONSUME;                   \
	SHRL   $16, ENTRY;         \
	MOVB   ENTRY, offset(OUT); \
	MOVL   tables_literals(TABLES)(CX*4), ENTRY

// VALUE consumes an entry without flags, and adds its extra bits to its base.
#define VALUE(result) \
	BZHIQ ENTRY, BITS, result; \
	CONSUME;                   \
	RORXL $8, ENTRY, CX;       \
	SHRXQ CX, result, result;  \
	SHRL  $16, ENTRY;          \
	ADDQ  ENTRY, result

#define FOLLOW(table) \
	CONSUME;             \
	RORXL $8, ENTRY, CX; \
	ANDL  $63, CX;       \
	BZHIQ CX, BITS, CX;  \
	SHRL  $16, ENTRY;    \
	ADDL  ENTRY, CX;     \
	MOVL  table(TABLES)(CX*4), ENTRY

// func bmiLoop(t *tables, in []byte, at int, window *[fullAt + slackBytes]byte, written int) (newAt, newWritten int)
TEXT ·bmiLoop(SB), NOSPLIT, $0-72
	MOVQ t+0(FP), TABLES
	MOVQ in_base+8(FP), IN
	MOVQ in_len+16(FP), INEND
	LEAQ -const_inputMargin(IN)(INEND*1), INEND
	MOVQ window+40(FP), WINDOW
	LEAQ const_fullAt(WINDOW), OUTEND
	MOVQ written+48(FP), OUT
	ADDQ WINDOW, OUT
	MOVQ at+32(FP), ENTRY
	MOVQ ENTRY, CX
	SHRQ $3, CX
	ADDQ CX, IN
	ANDL $7, ENTRY
	XORL BITS, BITS
	XORL COUNT, COUNT
	REFILL
	CONSUME
	LOOKUP
	PCALIGN $32

	// ENTRY is that of the next symbol, which is not consumed yet. Its sign is isLiteral.
next:
	CMPQ  IN, INEND
	JAE   done
	CMPQ  OUT, OUTEND
	JAE   done
	REFILL
	TESTL ENTRY, ENTRY
	JPL   match
	LITERAL(0)
	TESTL ENTRY, ENTRY
	JPL   afterOne
	LITERAL(1)
	TESTL ENTRY, ENTRY
	JPL   afterTwo
	LITERAL(2)
	TESTL ENTRY, ENTRY
	JPL   afterThree
	LITERAL(3)
	ADDQ  $4, OUT
	JMP   next

afterThree:
	INCQ OUT

afterTwo:
	INCQ OUT

afterOne:
	INCQ OUT
	REFILL

	// A match takes at most 48 bits, which leaves enough for the next LOOKUP.
match:
	MOVL  COUNT, MARK
	TESTL $const_isUnusual, ENTRY
	JNZ   unusualLength

length:
	VALUE(LENGTH)
	MOVBLZX BITS, CX // distanceBits is 8
	MOVL    tables_distances(TABLES)(CX*4), ENTRY
	TESTL   $const_isUnusual, ENTRY
	JNZ     unusualDistance

distance:
	VALUE(DX)
	MOVQ OUT, R15
	SUBQ WINDOW, R15
	SUBQ DX, R15
	JB   stop
	ADDQ WINDOW, R15
	LOOKUP
	MOVOU (R15), X0
	CMPQ DX, $16
	JB   overlapping
	MOVOU X0, (OUT)
	MOVOU 16(R15), X0
	MOVOU X0, 16(OUT)
	CMPQ LENGTH, $32
	JA   long
	ADDQ LENGTH, OUT
	JMP  next

long:
	LEAQ 32(OUT), CX
	ADDQ LENGTH, OUT

longer:
	MOVOU 32(R15), X0
	MOVOU X0, (CX)
	MOVOU 48(R15), X0
	MOVOU X0, 16(CX)
	MOVOU 64(R15), X0
	MOVOU X0, 32(CX)
	MOVOU 80(R15), X0
	MOVOU X0, 48(CX)
	ADDQ  $64, R15
	ADDQ  $64, CX
	CMPQ  CX, OUT
	JB    longer
	JMP   next

	// X0 starts with the pattern. Each store overwrites the rest of the last one.
overlapping:
	MOVQ OUT, CX
	ADDQ LENGTH, OUT
	CMPQ DX, $1
	JNE  repeat
	PUNPCKLBW X0, X0
	PSHUFLW   $0, X0, X0
	PSHUFD    $0, X0, X0
	MOVL      $16, DX

repeat:
	MOVOU X0, (CX)
	ADDQ  DX, CX
	CMPQ  CX, OUT
	JB    repeat
	JMP   next

unusualLength:
	TESTL $const_isLink, ENTRY
	JZ    stop
	FOLLOW(tables_literals)
	TESTL $const_isUnusual, ENTRY
	JNZ   stop
	TESTL ENTRY, ENTRY
	JPL   length
	LITERAL(0)
	INCQ  OUT
	JMP   next

unusualDistance:
	TESTL $const_isLink, ENTRY
	JZ    stop
	FOLLOW(tables_distances)
	TESTL $const_isUnusual, ENTRY
	JZ    distance

stop:
	MOVL MARK, COUNT

done:
	SUBQ in_base+8(FP), IN
	SHLQ $3, IN
	ANDL $63, COUNT
	SUBQ COUNT, IN
	MOVQ IN, newAt+56(FP)
	SUBQ WINDOW, OUT
	MOVQ OUT, newWritten+64(FP)
	RET
