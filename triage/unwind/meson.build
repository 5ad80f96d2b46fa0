# The only program that parses cores and debug information, so that a damaged file can harm no other.
executable('farm-unwind',
  files(
    'arm.c', 'binary.c', 'calls.c', 'cfi.c', 'debugfile.c', 'dump.c', 'guest.c', 'inflate.c',
    'locate.c', 'machine.c', 'main.c', 'match.c', 'names.c', 'perfmap.c', 'restore.c', 'space.c',
    'stacks.c', 'symtab.c', 'tails.c', 'walk.c',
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
