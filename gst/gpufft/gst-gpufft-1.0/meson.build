# The library loads its back ends from this folder beside it, in the build tree as when installed.
if have_cpu
  shared_module('gpufft-cpu',
    link_whole: cpu_parts,
    dependencies: [core_dep, fftw_deps],
    install: true,
    install_dir: backend_dir,
    install_rpath: '$ORIGIN/..')
endif

if have_cuda
  shared_module('gpufft-cuda', cuda_sources, cuda_objects,
    c_args: ['-DGF_IN_DOUBLE=0', cuda_include_args],
    link_args: ['-lstdc++', '-Wl,--exclude-libs,ALL', '-Wl,--no-undefined'],
    dependencies: cuda_deps,
    gnu_symbol_visibility: 'hidden',
    install: true,
    install_dir: backend_dir,
    install_rpath: ':'.join(['$ORIGIN/..'] + cuda_library_dirs))
endif

if have_opencl
  shared_module('gpufft-opencl', opencl_sources,
    link_whole: opencl_parts,
    link_args: '-Wl,--no-undefined',
    dependencies: [core_dep, opencl_dep],
    gnu_symbol_visibility: 'hidden',
    install: true,
    install_dir: backend_dir,
    install_rpath: '$ORIGIN/..')
endif

# The plugin sciio links this. The plugin gpufft loads it for the first property that names a file.
formats_library = shared_library('gpufft-formats', formats_sources,
  c_args: [formats_arguments, '-fno-semantic-interposition'],
  link_args: '-Wl,-Bsymbolic-functions',
  dependencies: formats_deps,
  install: true,
  install_dir: backend_dir,
  install_rpath: '$ORIGIN/..')
formats_dep = declare_dependency(link_with: formats_library, dependencies: gpufft_dep)
