custom_target('man-page',
  output: 'farm.1',
  command: [find_program('make-man-page'), farm],
  capture: true,
  install: true,
  install_dir: get_option('mandir') / 'man1',
)

install_data('completion.bash',
  rename: 'farm', install_dir: get_option('datadir') / 'bash-completion' / 'completions')

configure_file(
  input: 'farm@.service',
  output: 'farm@.service',
  configuration: {'bindir': get_option('prefix') / get_option('bindir')},
  install_dir: 'lib' / 'systemd' / 'user',
)

manual = get_option('datadir') / 'doc' / 'farm'
install_data('../README.md', '../CHANGELOG.md', '../farm.toml', install_dir: manual)
install_subdir('../docs', install_dir: manual)
install_subdir('../examples', install_dir: manual,
  exclude_directories: [
    'coreclr/.farm', 'coreclr/out', 'mono/.farm', 'mono/out', 'openjdk/.farm', 'openjdk/out'])
