# The only program that parses cores and debug information, so that a damaged file can harm no other.
executable('farm-unwind',
  files(
    'abi.c', 'address_space.c', 'arm.c', 'binary.c', 'calls.c', 'cfi.c', 'corefile.c',
    'debugfile.c', 'guest.c', 'inflate.c', 'locate.c', 'main.c', 'match.c', 'names.c', 'perfmap.c',
    'restore.c', 'stacks.c', 'symtab.c', 'tail_calls.c', 'walk.c',
    'data_names.c', 'operands.c',
  ),
  dependencies: [
    farm_dep,
    dependency('libdw'),
    dependency('libelf'),
    cc.find_library('deflate'),
    cc.find_library('iberty'),
  ],
  install: true,
  install_dir: helper_dir,
)
