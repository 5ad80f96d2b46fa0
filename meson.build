project('farm', ['c', 'cpp'],
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=0.61',
  default_options: ['c_std=gnu17', 'cpp_std=gnu++17', 'warning_level=2', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')
fs = import('fs')
list_files = find_program('scripts/list-files')
root_include = include_directories('.')
helper_dir = get_option('prefix') / 'lib' / 'farm'

add_project_arguments(
  '-D_GNU_SOURCE', '-DFARM_VERSION="@0@"'.format(meson.project_version()),
  '-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_72', '-DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_72',
  '-ffile-prefix-map=../=', '-ffunction-sections',
  language: ['c', 'cpp'])
add_project_arguments(
  '-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wformat=2',
  '-Wno-format-nonliteral', '-Wvla', '-Wundef', '-Wwrite-strings', '-Wpointer-arith',
  language: 'c')
add_project_link_arguments('-Wl,--gc-sections', language: ['c', 'cpp'])

glib = dependency('glib-2.0', version: '>=2.72', include_type: 'system')
libraries = [
  glib,
  cc.find_library('m'),
  dependency('threads'),
  dependency('expat'),
  dependency('jansson'),
  dependency('libgit2'),
  dependency('libpcre2-8'),
  dependency('libzstd'),
  dependency('nettle'),
  dependency('sqlite3', version: '>=3.37'),
]
# Slow to load, so only their headers are used here: base/lazy.h opens each when it is needed.
foreach name : ['libarchive', 'libcurl', 'libmicrohttpd', 'libvirt']
  libraries += dependency(name).partial_dependency(compile_args: true, includes: true)
endforeach

# Each layer uses only those before it. A layer's sources are the C files in it and its subfolders,
# but a subfolder with a meson.build is a program of its own, and data/ is built in as it stands.
layers = ['base', 'images', 'jobs', 'triage', 'workers', 'controller', 'web']

resources = custom_target('resources',
  input: run_command(list_files, 'data', layers, 'cli', check: true).stdout().split(),
  output: 'resources.c',
  command: [find_program('scripts/embed'), meson.project_source_root(), '@INPUT@'],
  capture: true,
)

farm_library = static_library('farm',
  run_command(list_files, 'sources', layers, check: true).stdout().split(), resources,
  dependencies: libraries,
  include_directories: root_include,
)
if get_option('b_sanitize') == 'thread'
  subdir('tests/tsan')
endif
farm_dep = declare_dependency(
  link_with: farm_library,
  dependencies: libraries,
  include_directories: root_include,
  link_args: ['-static-libstdc++', '-static-libgcc'],
)

farm = executable('farm',
  run_command(list_files, 'sources', 'cli', check: true).stdout().split(),
  dependencies: farm_dep,
  install: true,
)

foreach program : run_command(list_files, 'programs', layers, check: true).stdout().split()
  subdir(program)
endforeach

subdir('packaging')
subdir('tests')
subdir('bench')
