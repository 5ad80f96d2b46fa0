/* Barriers, acquires, releases and atomics, from their encodings. QEMU's intermediate code cannot
 * be asked: it makes every one of them stronger than it is, or leaves it out. */
#include "guest.h"

#include "ordering.h"

enum {
    UNTRACKED = FENCE_ALL | FENCE_UNTRACKED,
    ACQUIRE = ACCESS_ACQUIRE | ACCESS_AFTER_RELEASES,
};

#ifdef TARGET_ARM
/* DSB, DMB, ISB and their kin have the same low byte in A32 and T32, and these fields in A64. A DMB
 * for a smaller domain than the threads share counts as if it were for theirs. */
static unsigned decode_barrier(unsigned operation, unsigned option)
{
    enum {
        CLREX_32 = 1,
        CLREX_64 = 2,
        DMB = 5,
        ISB = 6,
        LD = 1,
        ST = 2
    };

    if (operation == (TARGET_LONG_BITS == 64 ? CLREX_64 : CLREX_32))
        return 0;
    /* An ISB orders only some loads, those on which a branch or an address has depended. */
    if (operation == ISB || (operation == DMB && option % 4 == LD))
        return FENCE_LOADS;
    return operation == DMB && option % 4 == ST ? FENCE_STORES : FENCE_ALL;
}

static unsigned ordered(bool loads, bool is_ordered, bool exclusive)
{
    return (!is_ordered ? 0 : loads ? ACQUIRE : ACCESS_RELEASE) | (exclusive ? ACCESS_ATOMIC : 0);
}
#endif

#if defined(TARGET_AARCH64)
static unsigned atomic(bool acquires, bool releases)
{
    return acquires && releases
               ? FENCE_ALL | ACCESS_ATOMIC
               : ACCESS_ATOMIC | (acquires ? ACQUIRE : 0) | (releases ? ACCESS_RELEASE : 0);
}

unsigned ordering_decode(const uint8_t *bytes, unsigned size, bool thumb)
{
    uint32_t word = ldl_le_p(bytes);

    if ((word & 0xfffff01f) == 0xd503301f)
        return decode_barrier(extract32(word, 5, 3), extract32(word, 8, 4));
    if (word >> 24 == 0xd4 || (word & 0xfff80000) == 0xd5080000) /* SVC; DC and IC. */
        return FENCE_ALL;
    if ((word & 0xbfa00000) == 0x08200000 || (word & 0x3fa00000) == 0x08a00000) /* CASP; CAS. */
        return atomic(word & BIT(22), word & BIT(15));
    if ((word & 0x3f000000) == 0x08000000) /* LDXR, LDAR, STXR, STLR and their kin. */
        return ordered(word & BIT(22), word & (BIT(23) | BIT(15)), !(word & BIT(23)));
    if ((word & 0x3fe0fc00) == 0x38a0c000) /* LDAPR. */
        return ACCESS_ACQUIRE;
    if ((word & 0x3f200c00) == 0x38200000) /* SWP, LDADD and their kin. */
        return atomic(word & BIT(23), word & BIT(22));
    if ((word & 0x3f200c00) == 0x19000000) /* LDAPUR, STLUR. */
        return extract32(word, 22, 2) ? ACCESS_ACQUIRE : ACCESS_RELEASE;
    /* Tags, copies, atomics on pairs; the accesses of SVE and SME. */
    return (word & 0x3b000000) == 0x19000000 || (word & 0x9a000000) == 0x80000000 ? UNTRACKED : 0;
}

#elif defined(TARGET_ARM)
/* ARMv6 has its barriers in coprocessor 15. */
static bool writes_coprocessor_15(uint32_t word)
{
    return (word & 0x0f100f10) == 0x0e000f10;
}

static unsigned decode_arm(uint32_t word)
{
    if ((word & 0xffffff00) == 0xf57ff000)
        return decode_barrier(extract32(word, 4, 4), extract32(word, 0, 4));
    if (word >> 28 == 0xf)
        return 0;
    if (extract32(word, 24, 4) == 0xf || writes_coprocessor_15(word)) /* SVC. */
        return FENCE_ALL;
    if ((word & 0x0f8000f0) == 0x01800090) /* LDREX, LDA, LDAEX and their stores. */
        return ordered(word & BIT(20), !(word & BIT(8)), word & BIT(9));
    return (word & 0x0fb000f0) == 0x01000090 ? FENCE_ALL | ACCESS_ATOMIC : 0; /* SWP. */
}

/* WORD has its first half on top, as the manual writes it. */
static unsigned decode_thumb(uint32_t word)
{
    if ((word & 0xffffff00) == 0xf3bf8f00)
        return decode_barrier(extract32(word, 4, 4), extract32(word, 0, 4));
    if (word >> 28 == 0xe && writes_coprocessor_15(word))
        return FENCE_ALL;
    if ((word & 0xffe00000) == 0xe8400000) /* LDREX, STREX. */
        return ACCESS_ATOMIC;
    if ((word & 0xffe00000) == 0xe8c00000) /* Their other sizes, LDA, LDAEX and so on; TBB. */
        return ordered(word & BIT(20), word & BIT(7), word & BIT(6));
    return 0;
}

unsigned ordering_decode(const uint8_t *bytes, unsigned size, bool thumb)
{
    if (size == 2)
        return bytes[1] == 0xdf ? FENCE_ALL : 0; /* SVC. */
    return thumb ? decode_thumb(ror32(ldl_le_p(bytes), 16)) : decode_arm(ldl_le_p(bytes));
}

#else
/* The fences are left to ordering.c, which sees QEMU ask for them. */
unsigned ordering_decode(const uint8_t *bytes, unsigned size, bool thumb)
{
    static const uint8_t prefixes[] = {0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65, 0x66, 0x67, 0xf2, 0xf3};
    const uint8_t *opcode = bytes, *last = bytes + size - 1;

    while (opcode < last && (memchr(prefixes, *opcode, sizeof prefixes) ||
                             (TARGET_LONG_BITS == 64 && (*opcode & 0xf0) == 0x40)))
        opcode++;
    if (*opcode == 0xf0 || (*opcode & 0xfe) == 0x86) /* LOCK; XCHG. */
        return FENCE_ALL | ACCESS_ATOMIC;
    /* A string instruction may loop within itself. */
    return *opcode >= 0xa4 && *opcode <= 0xaf && (*opcode & 0xfe) != 0xa8 ? FENCE_ALL : 0;
}
#endif
