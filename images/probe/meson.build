# What images/emulator.c checks a QEMU with.
shared_module('farm-probe-plugin', 'plugin.c', name_prefix: '', install: true, install_dir: helper_dir)

foreach arch, triple : {
  'arm32': 'arm-linux-gnueabihf',
  'x86-32': 'i686-linux-gnu',
  'x86-64': 'x86_64-linux-gnu',
  'aarch64': 'aarch64-linux-gnu',
}
  custom_target(
    input: 'guest.c',
    output: 'farm-probe-' + arch,
    command: [find_program(triple + '-gcc'), '-D_GNU_SOURCE', '-O2', '-static', '-s', '-pthread',
              '@INPUT@', '-o', '@OUTPUT@'],
    build_by_default: true,
    install: true,
    install_dir: helper_dir,
  )
endforeach
