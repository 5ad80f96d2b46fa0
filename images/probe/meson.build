# What images/emulator.c checks a QEMU with.

# Later layers use these too.
guest_compilers = {
  'arm32': find_program('arm-linux-gnueabihf-gcc'),
  'x86-32': find_program('i686-linux-gnu-gcc'),
  'x86-64': find_program('x86_64-linux-gnu-gcc'),
  'aarch64': find_program('aarch64-linux-gnu-gcc'),
}

foreach arch, compiler : guest_compilers
  custom_target(
    input: 'guest.c',
    output: 'farm-probe-' + arch,
    command: [compiler, '-D_GNU_SOURCE', '-O2', '-static', '-s', '-pthread', '-funwind-tables',
              '@INPUT@', '-o', '@OUTPUT@'],
    build_by_default: true,
    install: true,
    install_dir: helper_dir,
  )
endforeach
