# bench/NAME.c is a program that `./dev bench NAME` builds and runs, alone or for bench/NAME.sh.
foreach source : run_command(list_files, '*.c', 'bench', check: true).stdout().split()
  executable(fs.stem(source), '..' / source,
    dependencies: farm_dep, link_with: support, build_by_default: false)
endforeach
