executable('farm-keeper', 'keeper.c',
  dependencies: [farm_dep, dependency('libvirt')],
  install: true,
  install_dir: helper_dir,
)
