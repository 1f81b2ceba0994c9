# The library loads its back ends from this folder beside it, in the build tree as when installed.
if have_cpu
  shared_module('gpufft-cpu',
    link_whole: cpu_parts,
    dependencies: [core_dep, fftw_deps],
    install: true,
    install_dir: backend_dir,
    install_rpath: '$ORIGIN/..')
endif
