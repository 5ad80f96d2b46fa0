# Static, because it starts inside an image that has none of the host's libraries.
executable('farm-launcher', 'launcher.c', 'sanitizers.c',
  include_directories: root_include,
  link_args: '-static',
  override_options: 'b_sanitize=none',
  install: true,
  install_dir: helper_dir,
)
