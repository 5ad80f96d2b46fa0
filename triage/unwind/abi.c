#include "triage/unwind/abi.h"

#include <string.h>

enum {
    NO = NO_REGISTER,
    PC = PROGRAM_COUNTER,
    ARM_STATUS_WORD = 16,
    ARM_THUMB_FLAG = 0x20,
};

static const int x86_32_status[] = {3, 1, 2, 6, 7, 5, 0, NO, NO, NO, NO, NO, PC, NO, NO, 4};
static const int x86_32_context[] = {NO, NO, NO, NO, 7, 6, 5, 4, 3, 2, 1, 0, NO, NO, PC};
static const int x86_64_status[] = {15, 14, 13, 12, 6, 3,  11, 10, 9,  8,
                                    0,  2,  1,  4,  5, NO, PC, NO, NO, 7};
static const int x86_64_context[] = {8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, PC};
static const int arm32_order[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, PC, NO};
static const int aarch64_order[] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                    11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                    22, 23, 24, 25, 26, 27, 28, 29, 30, 31, PC};

#define ORDERS(status, context) status, context, G_N_ELEMENTS(status), G_N_ELEMENTS(context)
#define CODE(bytes) bytes, sizeof(bytes) - 1

/* Each trampoline loads the number of sigreturn or rt_sigreturn and makes a system call. */
// clang-format off
static const Abi abis[ARCH_COUNT] = {
    [ARCH_ARM32] = {ARCH_ARM32, 4, 13, 11, 14, 15, ORDERS(arm32_order, arm32_order), {
        {CODE("\x77\x27\x00\xdf"), false},
        {CODE("\xad\x27\x00\xdf"), true},
        {CODE("\x4f\xf0\x77\x07\x00\xdf"), false},
        {CODE("\x4f\xf0\xad\x07\x00\xdf"), true},
        {CODE("\x77\x70\xa0\xe3\x00\x00\x00\xef"), false},
        {CODE("\xad\x70\xa0\xe3\x00\x00\x00\xef"), true},
        {CODE("\x77\x70\xa0\xe3\x77\x00\x90\xef"), false},
        {CODE("\xad\x70\xa0\xe3\xad\x00\x90\xef"), true}}},
    [ARCH_X86_32] = {ARCH_X86_32, 4, 4, 5, NO, 8, ORDERS(x86_32_status, x86_32_context), {
        {CODE("\x58\xb8\x77\x00\x00\x00\xcd\x80"), false},
        {CODE("\xb8\xad\x00\x00\x00\xcd\x80"), true}}},
    [ARCH_X86_64] = {ARCH_X86_64, 8, 7, 6, NO, 16, ORDERS(x86_64_status, x86_64_context), {
        {CODE("\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05"), true},
        {CODE("\xb8\x0f\x00\x00\x00\x0f\x05"), true}}},
    [ARCH_AARCH64] = {ARCH_AARCH64, 8, 31, 29, 30, 32, ORDERS(aarch64_order, aarch64_order), {
        {CODE("\x68\x11\x80\xd2\x01\x00\x00\xd4"), true}}},
};
// clang-format on

const Abi *abi_get(Arch arch)
{
    return &abis[arch];
}

uint64_t abi_read_number(const void *bytes, size_t size)
{
    uint64_t number = 0;
    memcpy(&number, bytes, size);
    return number;
}

static Registers take_registers(const Abi *abi, const int *order, unsigned count,
                                const uint8_t *words)
{
    Registers registers = {0};
    for (unsigned i = 0; i < count; i++) {
        uint64_t value = abi_read_number(words + i * abi->word, abi->word);
        if (order[i] == PC)
            registers.pc = value;
        else if (order[i] != NO)
            registers.r[order[i]] = value;
        else if (abi->arch == ARCH_ARM32 && i == ARM_STATUS_WORD && (value & ARM_THUMB_FLAG))
            registers.pc |= 1;
    }
    return registers;
}

Registers abi_status_registers(const Abi *abi, const uint8_t *words)
{
    return take_registers(abi, abi->status_order, abi->status_words, words);
}

Registers abi_context_registers(const Abi *abi, const uint8_t *words)
{
    return take_registers(abi, abi->context_order, abi->context_words, words);
}

uint64_t abi_code_address(const Abi *abi, uint64_t pc)
{
    if (abi->arch == ARCH_AARCH64)
        return pc & ((UINT64_C(1) << 48) - 1);
    return abi->arch == ARCH_ARM32 ? pc & ~UINT64_C(1) : pc;
}

uint64_t abi_wrap(const Abi *abi, uint64_t address)
{
    return abi->word == 4 ? (uint32_t)address : address;
}
