#include "triage/unwind/operands.h"

enum {
    LONGEST_PREFIX = 4,
    X86_READ = LONGEST_PREFIX + 12, /* Bytes: enough for any opcode, ModRM, SIB and displacement. */
};

/* Gives the ModRM byte, or NULL if there is none. HIGH is set if the base is one of r8 to r15. */
static const uint8_t *x86_find_modrm(const uint8_t *code, bool is_64, bool *high)
{
    static const uint8_t prefixes[] = {0x66, 0xf0, 0xf2, 0xf3};

    for (int i = 0; i < LONGEST_PREFIX && memchr(prefixes, *code, sizeof prefixes); i++)
        code++;
    if (is_64 && (*code & 0xf0) == 0x40)
        *high = *code++ & 1;
    bool is_thread_local = *code == 0x64 || *code == 0x65;
    bool has_implied_address = (*code & 0xf0) == 0xa0 || (*code & 0xf0) == 0x50 || *code == 0x68 ||
                               *code == 0x6a || *code == 0xc2 || *code == 0xc3;
    if (is_thread_local || has_implied_address)
        return NULL;
    if (*code == 0xc4) { /* VEX */
        *high = is_64 && !(code[1] & 0x20);
        return code + 4;
    }
    if (*code == 0x0f)
        return code + (code[1] == 0x38 || code[1] == 0x3a ? 3 : 2);
    return code + (*code == 0xc5 ? 3 : 1);
}

static bool x86_operand(const uint8_t *code, bool is_64, MemoryOperand *operand)
{
    static const uint8_t numbers_in_64[] = {0, 2, 1, 3, 7, 6, 4, 5};
    bool high = false;
    const uint8_t *at = x86_find_modrm(code, is_64, &high);
    if (!at)
        return false;

    unsigned mode = *at >> 6, base = *at & 7;
    int32_t wide = 0;
    if (base == 4)
        base = *++at & 7;
    memcpy(&wide, at + 1, sizeof wide);
    operand->base = high ? 8 + base : is_64 ? numbers_in_64[base] : base;
    operand->offset = mode == 0 ? 0 : mode == 1 ? (int8_t)at[1] : wide;
    return mode != 3 && !(mode == 0 && base == 5);
}

static bool aarch64_operand(const uint8_t *code, MemoryOperand *operand)
{
    uint32_t word = 0;
    memcpy(&word, code, sizeof word);
    bool is_exclusive = (word & 0x3f000000) == 0x08000000;
    bool is_atomic = (word & 0x3f200c00) == 0x38200000;

    *operand = (MemoryOperand){word >> 5 & 31, 0};
    if ((word & 0x3f000000) == 0x39000000) /* LDR, STR */
        operand->offset = (int64_t)(word >> 10 & 0xfff) << (word >> 30);
    else if ((word & 0x3f200c00) == 0x38000000) /* LDUR, STUR */
        operand->offset = (int32_t)(word << 11) >> 23;
    else
        return is_exclusive || is_atomic;
    return true;
}

bool operand_at(const Binary *binary, uint64_t address, MemoryOperand *operand)
{
    int machine = binary->header.e_machine;
    const uint8_t *code = binary_bytes(binary, address, machine == EM_AARCH64 ? 4 : X86_READ);

    if (!code || machine == EM_ARM)
        return false;
    return machine == EM_AARCH64 ? aarch64_operand(code, operand)
                                 : x86_operand(code, machine == EM_X86_64, operand);
}
