/* Turns a script into bytecode. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mote.h"

static const char *const words[OP_COUNT] = {
    [OP_NIL] = "nil",         /* -- nil */
    [OP_DUP] = "dup",         /* a -- a a */
    [OP_DROP] = "drop",       /* a -- */
    [OP_SWAP] = "swap",       /* a b -- b a */
    [OP_ADD] = "+",           /* a b -- sum */
    [OP_MULTIPLY] = "*",      /* a b -- product */
    [OP_EQUAL] = "=",         /* a b -- flag */
    [OP_CHECK] = "check",     /* flag -- */
    [OP_ID] = "id",           /* -- this thread's number */
    [OP_RANDOM] = "random",   /* bound -- number */
    [OP_ARRAY] = "array",     /* item length -- array, or nil if it does not fit */
    [OP_GET] = "get",         /* array index -- item */
    [OP_SET] = "set",         /* array index item -- array */
    [OP_INTERN] = "intern",   /* number -- the one symbol with that name */
    [OP_SEND] = "send",       /* a -- */
    [OP_RECEIVE] = "receive", /* -- a */
    [OP_SYNC] = "sync",       /* waits for every thread */
    [OP_IF] = "if",           /* FLAG if ... else ... then */
    [OP_ELSE] = "else",       /* optional */
    [OP_THEN] = "then",       /* ends an if */
    [OP_TIMES] = "times",     /* COUNT times ... loop */
    [OP_INDEX] = "i",         /* -- the number of turns that the loop has left */
    [OP_LOOP] = "loop",       /* ends a times */
};

static size_t open_blocks[MAX_LOOP_DEPTH];
static size_t block_depth;

static Instruction parse_word(const char *word, int line)
{
    for (Opcode opcode = OP_NIL; opcode < OP_COUNT; opcode++)
        if (strcmp(word, words[opcode]) == 0)
            return (Instruction){opcode, 0, line};
    char *end = NULL;
    long number = strtol(word, &end, 0);
    if (*end)
        fail(line, "unknown word");
    return (Instruction){OP_PUSH, number, line};
}

/* Makes the two ends of a block point at each other. */
static void link_blocks(size_t here)
{
    Instruction *last = &program.code[here];
    Opcode opcode = last->opcode;
    if (opcode == OP_ELSE || opcode == OP_THEN || opcode == OP_LOOP) {
        Instruction *first = block_depth ? &program.code[open_blocks[--block_depth]] : NULL;
        if (!first || (first->opcode == OP_TIMES) != (opcode == OP_LOOP))
            fail(last->line, "this closes no block");
        first->operand = (intptr_t)here;
        last->operand = first - program.code;
    }
    if (opcode == OP_IF || opcode == OP_ELSE || opcode == OP_TIMES) {
        if (block_depth == MAX_LOOP_DEPTH)
            fail(last->line, "blocks are nested too deeply");
        open_blocks[block_depth++] = here;
    }
}

static void compile_line(char *text, int line)
{
    static const char spaces[] = " \t\r\n";
    text[strcspn(text, "#")] = '\0';
    if (strncmp(text, "threads ", 8) == 0) {
        program.threads = (int)strtol(text + 8, NULL, 10);
        if (program.threads < 1 || program.threads > MAX_THREADS)
            fail(line, "bad number of threads");
        return;
    }
    for (char *word = strtok(text, spaces); word; word = strtok(NULL, spaces)) {
        if (program.length == MAX_PROGRAM)
            fail(line, "the script is too long");
        program.code[program.length] = parse_word(word, line);
        link_blocks(program.length++);
    }
}

void compile(const char *path)
{
    char text[256];
    int line = 0;
    FILE *file = fopen(path, "r");

    program.path = path;
    program.threads = 1;
    if (!file)
        fail(0, "cannot read it");
    while (fgets(text, sizeof text, file))
        compile_line(text, ++line);
    fclose(file);
    if (block_depth > 0)
        fail(line, "a block is not closed");
}
