#include "triage/unwind/calls.h"

enum {
    LONGEST_X86_CALL = 7,
    LONGEST_STUB = 16,
    LONGEST_WRAPPER = 256,
    LONGEST_UNNAMED_FUNCTION = 16384,
};

static uint64_t sign_extend(uint64_t value, unsigned bits)
{
    uint64_t sign = UINT64_C(1) << (bits - 1);
    return ((value & (2 * sign - 1)) ^ sign) - sign;
}

/* The length of an x86 instruction that has a one-byte opcode and the operand MODRM. */
static unsigned x86_length(uint8_t modrm, uint8_t sib)
{
    unsigned mode = modrm >> 6;
    unsigned base = modrm & 7;
    if (mode == 3)
        return 2;
    bool absolute = mode == 0 && (base == 4 ? sib & 7 : base) == 5;
    return 2 + (base == 4) + (mode == 1 ? 1 : mode == 2 || absolute ? 4 : 0);
}

static bool x86_call(const AddressSpace *space, uint64_t pc, uint64_t *target)
{
    const uint8_t *code = address_space_bytes(space, pc - 5, 5);
    if (code && code[0] == 0xe8) {
        *target = abi_wrap(space->abi, pc + sign_extend(abi_read_number(code + 1, 4), 32));
        if (address_space_is_code(space, *target))
            return true;
    }
    *target = 0;
    for (unsigned length = 2; length <= LONGEST_X86_CALL; length++) {
        code = address_space_bytes(space, pc - length, length);
        if (code && code[0] == 0xff && (code[1] & 0x38) == 0x10 &&
            x86_length(code[1], length > 2 ? code[2] : 0) == length)
            return true;
    }
    return false;
}

static bool aarch64_call(const AddressSpace *space, uint64_t pc, uint64_t *target)
{
    uint64_t code = pc % 4 ? 0 : address_space_number(space, pc - 4, 4);
    if ((code & 0xfc000000) == 0x94000000) /* bl */
        *target = pc - 4 + sign_extend(code, 26) * 4;
    return *target || (code & 0xfefff000) == 0xd63f0000; /* blr, signed or not */
}

static bool thumb_call(const AddressSpace *space, uint64_t pc, uint64_t *target)
{
    uint64_t first = address_space_number(space, pc - 4, 2);
    uint64_t second = address_space_number(space, pc - 2, 2);
    if ((first & 0xf800) != 0xf000 || (second & 0xc000) != 0xc000)
        return (second & 0xff87) == 0x4780; /* blx register */

    uint64_t sign = first >> 10 & 1;
    uint64_t offset = sign << 24 | (~(second >> 13 ^ sign) & 1) << 23 |
                      (~(second >> 11 ^ sign) & 1) << 22 | (first & 0x3ff) << 12 |
                      (second & 0x7ff) << 1;
    *target = (uint32_t)(pc + sign_extend(offset, 25));
    *target = second & 0x1000 ? *target | 1 : *target & ~UINT64_C(3); /* bl, or blx to ARM code */
    return true;
}

static bool arm_call(const AddressSpace *space, uint64_t pc, uint64_t *target)
{
    uint64_t code = pc % 4 ? 0 : address_space_number(space, pc - 4, 4);
    uint64_t relative = (uint32_t)(pc + 4 + sign_extend(code, 24) * 4);
    if ((code & 0xfe000000) == 0xfa000000) /* blx to Thumb code */
        *target = (relative + (code >> 23 & 2)) | 1;
    else if ((code & 0x0f000000) == 0x0b000000) /* bl */
        *target = relative;
    return *target || (code & 0x0ffffff0) == 0x012fff30 ||                 /* blx register */
           (code && address_space_number(space, pc - 8, 4) == 0xe1a0e00f); /* mov lr, pc */
}

bool calls_precede(const AddressSpace *space, uint64_t pc, uint64_t *target)
{
    uint64_t address = abi_code_address(space->abi, pc);
    uint64_t ignored = 0;
    target = target ? target : &ignored;
    *target = 0;
    if (!address_space_is_code(space, address - 1))
        return false;
    switch (space->abi->arch) {
    case ARCH_ARM32:
        return pc & 1 ? thumb_call(space, address, target) : arm_call(space, address, target);
    case ARCH_AARCH64:
        return aarch64_call(space, address, target);
    default:
        return x86_call(space, address, target);
    }
}

static bool is_indirect_jump(const AddressSpace *space, uint64_t address, bool thumb)
{
    uint64_t code = address_space_number(space, address, 4);
    switch (space->abi->arch) {
    case ARCH_ARM32:
        if (thumb) /* bx, but not to lr */
            return (code & 0xff87) == 0x4700 && (code & 0x78) != 0x70;
        return address % 4 == 0 && (((code & 0x0ffffff0) == 0x012fff10 && (code & 15) != 14) ||
                                    (code & 0x0fdff000) == 0x059cf000); /* ldr pc, [ip] */
    case ARCH_AARCH64:
        return address % 4 == 0 && (code & 0xfffffc1f) == 0xd61f0000; /* br */
    default:
        return (code & 0x38ff) == 0x20ff;
    }
}

bool calls_may_reach(const AddressSpace *space, uint64_t target, uint64_t address)
{
    uint64_t entry = abi_code_address(space->abi, target);
    uint64_t start = entry;
    uint64_t end = entry + LONGEST_STUB;
    if (!address_space_module(space, entry))
        return true;
    bool named = address_space_function(space, entry, &start, &end);
    if (!named && !address_space_module(space, address))
        return false;
    if (named ? address >= start && address < end : address - entry < LONGEST_UNNAMED_FUNCTION)
        return true;
    /* A PLT stub, or a small function that ends in a tail call through a pointer. */
    bool thumb = space->abi->arch == ARCH_ARM32 && target & 1;
    for (uint64_t at = entry; at < MIN(end, entry + LONGEST_WRAPPER); at += thumb ? 2 : 1)
        if (is_indirect_jump(space, at, thumb))
            return true;
    return false;
}

bool calls_is_trampoline(const AddressSpace *space, uint64_t pc, bool interrupted)
{
    uint64_t address = abi_code_address(space->abi, pc);
    const Module *module = address_space_module(space, address);
    /* QEMU leaves its vDSO out of cores, but nothing else in that is ever returned to. */
    if (module && module->is_vdso && !module->binary)
        return !interrupted && address != module->start;
    for (const Trampoline *known = space->abi->trampolines; known->code; known++) {
        const uint8_t *code = address_space_bytes(space, address, known->size);
        if (code && memcmp(code, known->code, known->size) == 0)
            return address_space_is_code(space, address);
    }
    return false;
}

bool calls_may_return_to(const AddressSpace *space, uint64_t pc)
{
    uint64_t address = abi_code_address(space->abi, pc);
    const Module *module = address_space_module(space, address);
    bool unreadable = module && !module->binary && !address_space_bytes(space, address, 1);
    return (unreadable && address_space_is_code(space, address)) ||
           calls_precede(space, pc, NULL) || calls_is_trampoline(space, pc, false);
}
