/* A binary's ELF symbol table. */
#pragma once

#include "triage/unwind/binary.h"

typedef struct {
    uint64_t start;
    uint64_t end;
    const char *name; /* Mangled. */
    bool sized;
    bool is_resolver; /* Only chooses, at load time, the code that its name stands for. */
    int rank;         /* Among aliases, the higher is the better name. */
} Symbol;

/* Its functions' Symbols, by address, from the fullest table that it or its debug file has. */
GArray *symtab_functions(Binary *binary);

/* The address of the variable NAME, or 0. */
uint64_t symtab_variable(const Binary *binary, const char *name);

/* The name of the variable that holds ADDRESS, or NULL. Sets OFFSET, from its start. */
const char *symtab_variable_at(Binary *binary, uint64_t address, uint64_t *offset);

/* The function that holds ADDRESS, never merely the nearest one. May be NULL. */
const Symbol *symtab_function_at(Binary *binary, uint64_t address);
