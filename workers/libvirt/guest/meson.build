# What runs in a virtual machine: its init, and the agent, for each architecture.
programs = {
  'init': files('boot.c', 'init.c', '../../agent/areas.c', '../../agent/channel.c', '../../agent/proc.c'),
  'agent': agent_sources,
}
foreach arch, compiler : guest_compilers
  foreach name, sources : programs
    custom_target(
      input: sources,
      output: 'farm-@0@-@1@'.format(name, arch),
      depfile: '@0@-@1@.d'.format(name, arch),
      command: [find_program('compile'), compiler, meson.project_source_root(), '@OUTPUT@', '@DEPFILE@', '@INPUT@'],
      build_by_default: true,
      install: true,
      install_dir: helper_dir,
    )
  endforeach
endforeach
