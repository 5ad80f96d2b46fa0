# tests/unit/NAME.c is a GLib test program; tests/cli/NAME.sh drives the real farm.
support_sources = []
foreach source : run_command(list_files, '*.c', 'tests/support', check: true).stdout().split()
  support_sources += '..' / source
endforeach
support = static_library('support', support_sources, dependencies: farm_dep, build_by_default: false)
test_env = {
  'FARM': farm.full_path(),
  'FARM_HELPERS': meson.project_build_root(),
  'FARM_SOURCE': meson.project_source_root(),
}

unit_tests = []
foreach source : run_command(list_files, '*.c', 'tests/unit', check: true).stdout().split()
  program = executable(fs.stem(source), '..' / source,
    dependencies: farm_dep, link_with: support, build_by_default: false)
  test(fs.stem(source), program, suite: 'unit', env: test_env, timeout: 300)
  unit_tests += program
endforeach
alias_target('unit-tests', unit_tests)

foreach script : run_command(list_files, '*.sh', 'tests/cli', check: true).stdout().split()
  test(fs.stem(script), find_program('bash'), args: files('..' / script),
    suite: 'cli', env: test_env, timeout: 600)
endforeach
