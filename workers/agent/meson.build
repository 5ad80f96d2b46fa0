agent_sources = files(
  'areas.c', 'channel.c', 'confine.c', 'debug_relay.c', 'dump.c', 'main.c', 'memory.c', 'monitor.c',
  'proc.c', 'redirect.c', 'run.c', 'saved_descriptors.c', 'saved_files.c', 'saved_sockets.c',
  'snapshot.c', 'spawn.c', 'tracer.c', 'tree.c', 'view.c', 'waits.c', '../launcher/sanitizers.c',
)

# Static, so that it starts in no time and needs nothing from the machine that it runs on.
executable('farm-agent', agent_sources,
  include_directories: root_include,
  link_args: '-static',
  override_options: 'b_sanitize=none',
  install: true,
  install_dir: helper_dir,
)
