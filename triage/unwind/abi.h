/* Where each architecture keeps its registers, in cores and in signal frames. */
#pragma once

#include <stdint.h>

#include "images/arch.h"

enum {
    REGISTER_COUNT = 32,
    NO_REGISTER = -1,
    PROGRAM_COUNTER = -2,
};

typedef struct {
    uint64_t pc;                /* On arm32, odd in Thumb code. */
    uint64_t r[REGISTER_COUNT]; /* By DWARF number. */
} Registers;

/* The code that a signal handler returns to. */
typedef struct {
    const char *code;
    size_t size;
    bool with_info; /* For a handler that takes a siginfo_t. */
} Trampoline;

typedef struct {
    Arch arch;
    unsigned word; /* Bytes. */
    int sp;
    int fp;
    int lr; /* NO_REGISTER where calls push their return address. */
    int register_count;
    /* The register in each word of NT_PRSTATUS's set and of a sigcontext, as far as they matter. */
    const int *status_order;
    const int *context_order;
    unsigned status_words;
    unsigned context_words;
    Trampoline trampolines[9]; /* Ends with a NULL code. */
} Abi;

const Abi *abi_get(Arch arch);

/* The little-endian number of SIZE bytes at BYTES. */
uint64_t abi_read_number(const void *bytes, size_t size);

/* From `status_words` words. */
Registers abi_status_registers(const Abi *abi, const uint8_t *words);

/* From `context_words` words. */
Registers abi_context_registers(const Abi *abi, const uint8_t *words);

/* The address that PC points at, less any Thumb bit or pointer signature. */
uint64_t abi_code_address(const Abi *abi, uint64_t pc);

/* ADDRESS, wrapped as the machine's own arithmetic would. */
uint64_t abi_wrap(const Abi *abi, uint64_t address);
