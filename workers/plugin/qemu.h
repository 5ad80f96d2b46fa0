/* The part of QEMU's plugin interface, version 4, that we use. No package installs its header. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef uint64_t QemuId;
typedef struct QemuBlock QemuBlock;
typedef struct QemuInsn QemuInsn;

/* Only its first member. */
typedef struct {
    const char *target_name;
} QemuInfo;

enum {
    QEMU_API_VERSION = 4,
    QEMU_NO_REGS = 0,
    QEMU_READS_REGS = 1,
    QEMU_LOADS = 1,
    QEMU_STORES = 2,
    QEMU_LOADS_AND_STORES = 3,
};

typedef void (*QemuRunFunc)(unsigned cpu, void *data);
typedef void (*QemuAccessFunc)(unsigned cpu, uint32_t info, uint64_t address, void *data);

#pragma GCC visibility push(default)

extern int qemu_plugin_version;
int qemu_plugin_install(QemuId id, const QemuInfo *info, int argc, char **argv);

void qemu_plugin_register_vcpu_tb_trans_cb(QemuId id, void (*func)(QemuId id, QemuBlock *block));
void qemu_plugin_register_vcpu_tb_exec_cb(QemuBlock *block, QemuRunFunc func, int regs, void *data);
void qemu_plugin_register_vcpu_insn_exec_cb(QemuInsn *insn, QemuRunFunc func, int regs, void *data);
void qemu_plugin_register_vcpu_mem_cb(QemuInsn *insn, QemuAccessFunc func, int regs, int accesses,
                                      void *data);

size_t qemu_plugin_tb_n_insns(const QemuBlock *block);
QemuInsn *qemu_plugin_tb_get_insn(const QemuBlock *block, size_t index);
size_t qemu_plugin_insn_data(const QemuInsn *insn, void *into, size_t size);
uint64_t qemu_plugin_insn_vaddr(const QemuInsn *insn);
unsigned qemu_plugin_mem_size_shift(uint32_t info);
bool qemu_plugin_mem_is_store(uint32_t info);

#pragma GCC visibility pop
