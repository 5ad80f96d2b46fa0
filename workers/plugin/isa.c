/* The little that we need to know about each instruction set. QEMU does not say whether 32-bit ARM
 * code is Thumb, so where that is in doubt an instruction is tried both ways. */
#include "workers/plugin/plugin.h"

#include <string.h>

enum {
    SHAPE_REACH = 4 /* Instructions on each side. */
};

static uint32_t word(const Insn *insn)
{
    uint32_t value = 0;
    memcpy(&value, insn->bytes, LESSER(insn->size, sizeof value));
    return value;
}

/* A 32-bit Thumb instruction, with its first half on top as the manual writes it. */
static uint32_t thumb_word(const Insn *insn)
{
    return word(insn) << 16 | word(insn) >> 16;
}

/* Past any prefixes. At least two bytes can be read there. */
static const uint8_t *x86_opcode(const Insn *insn)
{
    static const uint8_t prefixes[] = {0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65, 0x66, 0x67, 0xf2, 0xf3};
    size_t at = 0;
    while (at + 1 < insn->size && at + 2 < sizeof insn->bytes &&
           (memchr(prefixes, insn->bytes[at], sizeof prefixes) ||
            (guest == GUEST_X86_64 && (insn->bytes[at] & 0xf0) == 0x40)))
        at++;
    return insn->bytes + at;
}

static bool arm_is_call(const Block *block, const Insn *insn)
{
    uint32_t w = word(insn);
    if (insn->size == 2)
        return (w & 0xff87) == 0x4780;
    if ((thumb_word(insn) & 0xf800c000) == 0xf000c000 && (block->thumb || w >> 24 != 0xea))
        return true;
    return !block->thumb &&
           ((w & 0x0f000000) == 0x0b000000 || w >> 25 == 0x7d || (w & 0x0ffffff0) == 0x012fff30);
}

bool isa_is_call(const Block *block, const Insn *insn)
{
    if (guest == GUEST_ARM)
        return arm_is_call(block, insn);
    if (guest == GUEST_AARCH64)
        return word(insn) >> 26 == 0x25 || (word(insn) & 0xfeff0000) == 0xd63f0000;
    const uint8_t *opcode = x86_opcode(insn);
    return opcode[0] == 0xe8 || (opcode[0] == 0xff && (opcode[1] & 0x38) == 0x10);
}

bool isa_may_share(const Insn *insn)
{
    uint32_t w = word(insn);
    if (guest == GUEST_AARCH64) {
        bool saves_pair = (w & 0x3a0003e0) == 0x280003e0;
        bool in_linker_stub = (w & 0xffc003ff) == 0xf9400211;
        return (w & 0x0a000000) == 0x08000000 && !saves_pair && !in_linker_stub;
    }
    if (guest == GUEST_ARM) {
        if (insn->size == 2)
            return (w >> 12 >= 0x5 && w >> 12 <= 0x9) || w >> 12 == 0xc;
        return (w & 0xffff) != 0xe92d && (w & 0xffff) != 0xe8bd;
    }
    uint8_t opcode = x86_opcode(insn)[0];
    return (opcode & 0xf0) != 0x50 && opcode != 0x8d && opcode != 0xc9;
}

bool isa_is_atomic(const Block *block, const Insn *insn)
{
    uint32_t w = word(insn);
    if (guest == GUEST_AARCH64) {
        bool only_ordered = (w & 0x00a00000) == 0x00800000;
        return ((w & 0x3f000000) == 0x08000000 && !only_ordered) || (w & 0x3f200c00) == 0x38200000;
    }
    if (guest == GUEST_ARM)
        return insn->size == 4 &&
               (thumb_word(insn) >> 21 == 0x742 || (thumb_word(insn) & 0xffe00040) == 0xe8c00040 ||
                (!block->thumb && (w & 0x0f800ef0) == 0x01800e90));
    return x86_opcode(insn)[0] == 0xf0 || (x86_opcode(insn)[0] & 0xfe) == 0x86;
}

/* AArch64's outline atomics: one CAS, SWP or LDADD and the like, and a return. */
bool isa_is_helper(const Block *block)
{
    uint32_t first = word(&block->insns[0]);
    return guest == GUEST_AARCH64 && block->count == 2 && word(&block->insns[1]) == 0xd65f03c0 &&
           ((first & 0x3fa07c00) == 0x08a07c00 || (first & 0x3f200c00) == 0x38200000);
}

/* The prologues of FEAT_MOPS: CPYFP, CPYP, SETP and SETGP. */
bool isa_starts_block_move(const Insn *insn, BlockMove *move)
{
    uint32_t w = word(insn);
    bool copies = (w & 0xfbe00c00) == 0x19000400;

    *move = (BlockMove){w & 31, w >> 16 & 31, w >> 5 & 31, copies};
    return guest == GUEST_AARCH64 && (copies || (w & 0xfbe0cc00) == 0x19c00400);
}

uint32_t isa_print(const Block *block, size_t index)
{
    const Insn *insn = &block->insns[index];
    uint32_t print = stall_hash(insn->bytes, insn->size, 1);
    /* A block's last instruction is a branch, whose bytes change when code moves. */
    return index + 2 < block->count ? stall_hash(insn[1].bytes, insn[1].size, print) : print;
}

/* An instruction, less whatever could be an address. */
static uint32_t shape(const Block *block, const Insn *insn)
{
    uint32_t w = word(insn);
    if (guest == GUEST_AARCH64) {
        bool makes_constant = (w & 0x1f000000) == 0x10000000 || (w & 0x1f800000) == 0x12800000;
        bool is_relative = (w & 0x7c000000) == 0x14000000 || (w & 0x3b000000) == 0x18000000;
        return makes_constant ? w & 0x9f00001f : is_relative ? w & 0xfc000000 : w;
    }
    if (guest == GUEST_ARM)
        return insn->size == 2 ? w : w & (block->thumb ? 0x8000fbf0 : 0xff000000);
    return insn->size < 5 ? w : (w & (insn->size == 5 ? 0xff : 0xffff)) | insn->size << 24;
}

uint32_t isa_shape(const Block *block, size_t index)
{
    uint64_t hash = LESSER(index, SHAPE_REACH);
    for (size_t i = index - hash; i < LESSER(index + SHAPE_REACH + 1, block->count); i++)
        hash = random_mix(hash ^ (uint64_t)shape(block, &block->insns[i]) << 8);
    return (uint32_t)hash;
}
