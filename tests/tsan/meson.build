wraps = []
foreach line : fs.read('glib.c').split('\n')
  if line.startswith('WRAPPED(')
    wraps += '-Wl,--wrap=' + line.substring(8, -1)
  endif
endforeach
libraries += declare_dependency(
  link_whole: static_library('tsan', 'glib.c', dependencies: glib), link_args: wraps)
