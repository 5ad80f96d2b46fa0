shared_module('farm-stalls',
  'aside.c', 'conductor.c', 'isa.c', 'learn.c', 'lineage.c', 'modules.c', 'plugin.c', 'points.c',
  'shadow.c', 'syscalls.c', 'threads.c',
  name_prefix: '',
  c_args: ['-ftls-model=initial-exec'],
  gnu_symbol_visibility: 'hidden',
  # It runs inside QEMU, which a sanitizer's runtime is not part of.
  override_options: ['b_sanitize=none'],
  include_directories: root_include,
  install: true,
  install_dir: helper_dir,
)
