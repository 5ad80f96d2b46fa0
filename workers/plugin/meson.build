shared_module('farm-stalls',
  'contexts.c', 'holds.c', 'isa.c', 'learn.c', 'lineage.c', 'mappings.c', 'modules.c', 'plugin.c',
  'points.c', 'scheduler.c', 'shadow.c', 'syscalls.c', 'threads.c', 'kernel/clock.c',
  'kernel/descriptors.c', 'kernel/files.c', 'kernel/folders.c', 'kernel/futex.c', 'kernel/io.c',
  'kernel/ipc.c', 'kernel/kernel.c', 'kernel/poll.c', 'kernel/processes.c', 'kernel/procfs.c',
  'kernel/signals.c', 'kernel/sockets.c', 'kernel/system.c', 'kernel/timers.c',
  name_prefix: '',
  gnu_symbol_visibility: 'hidden',
  # It runs inside QEMU, which a sanitizer's runtime is not part of.
  override_options: ['b_sanitize=none', 'b_lundef=false'],
  include_directories: root_include,
  install: true,
  install_dir: helper_dir,
)
