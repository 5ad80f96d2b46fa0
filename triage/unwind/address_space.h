/* A dead process's address space: its core, and the files that it had loaded. */
#pragma once

#include "triage/unwind/binary.h"
#include "triage/unwind/corefile.h"

typedef struct {
    char *guest;
    Binary *binary; /* NULL if neither this host nor the core has it. */
    uint64_t bias;
    uint64_t start;
    uint64_t end;
    bool is_vdso;
} Module;

typedef struct {
    const CoreSource *source;
    const CoreFile *core;
    const Abi *abi;
    GPtrArray *modules; /* Module: the program first. */
} AddressSpace;

AddressSpace *address_space_open(const CoreSource *source, GError **error);

/* NULL in generated code, and in data that no file holds. */
Module *address_space_module(const AddressSpace *space, uint64_t address);

bool address_space_is_code(const AddressSpace *space, uint64_t address);

/* From the core or, for what it leaves out, from the files. NULL unless all SIZE bytes are there.
 */
const uint8_t *address_space_bytes(const AddressSpace *space, uint64_t address, uint64_t size);

/* The number of SIZE bytes there; 0 if they are missing. */
uint64_t address_space_number(const AddressSpace *space, uint64_t address, size_t size);

/* The bounds of the function that holds ADDRESS, if a symbol gives them. */
bool address_space_function(const AddressSpace *space, uint64_t address, uint64_t *start,
                            uint64_t *end);
