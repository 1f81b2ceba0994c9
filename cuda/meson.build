# nvcc runs as a custom target: Meson's own CUDA support follows new toolkits too late.
have_cuda = false
nvcc = find_program('nvcc', '/usr/local/cuda/bin/nvcc', required: get_option('cuda'))
if not nvcc.found()
  subdir_done()
endif
cuda_version = run_command(nvcc, '--version', check: true).stdout().split('release ')[1].split(',')[0]
if not get_option('cuda').require(cuda_version.version_compare('>= 12.6'),
    error_message: 'CUDA 12.6 or later is needed, and this is ' + cuda_version).allowed()
  warning('CUDA @0@ is older than 12.6: building without the CUDA back end'.format(cuda_version))
  subdir_done()
endif

fs = import('fs')
real_nvcc = run_command('readlink', '-f', nvcc.full_path(), check: true).stdout().strip()
cuda_root = fs.parent(fs.parent(real_nvcc))
cuda_library_dirs = []
foreach folder : ['lib64', 'lib', 'targets/x86_64-linux/lib', 'targets/sbsa-linux/lib']
  if cuda_library_dirs.length() == 0 and fs.exists(cuda_root / folder / 'libcufft.so')
    cuda_library_dirs += cuda_root / folder
  endif
endforeach
cuda_include_args = []
foreach folder : ['include', 'targets/x86_64-linux/include', 'targets/sbsa-linux/include']
  if cuda_root != '/usr' and fs.exists(cuda_root / folder / 'cuda.h')
    cuda_include_args += ['-isystem', cuda_root / folder]
  endif
endforeach

cuda_deps = [core_dep, dependency('threads'), dependency('dl'), cc.find_library('rt')]
# Our own copy of the runtime keeps its error state apart from an application's.
foreach name : ['cudart_static', 'cufft', 'nvrtc']
  library = cc.find_library(name, dirs: cuda_library_dirs, required: get_option('cuda'))
  if not library.found()
    subdir_done()
  endif
  cuda_deps += library
endforeach
have_cuda = true

# Without -fmad=false, rounding would differ from the CPU's and NumPy's.
nvcc_args = ['-std=c++17', '-O3', '-fmad=false', '-lineinfo', '-I' + meson.project_source_root(),
             '-Xcompiler=-fPIC,-fvisibility=hidden,-fno-exceptions,-Wall']
foreach flag : run_command('pkg-config', '--cflags-only-I', 'glib-2.0', check: true).stdout().split()
  nvcc_args += ['-isystem', flag.substring(2)]
endforeach
if get_option('werror')
  nvcc_args += ['-Werror=all-warnings']
endif
architectures = get_option('gpu_architectures')
foreach architecture : architectures
  nvcc_args += '-gencode=arch=compute_@0@,code=sm_@0@'.format(architecture)
endforeach
nvcc_args += '-gencode=arch=compute_@0@,code=compute_@0@'.format(architectures[0])

in_both_precisions = ['kernels.cu', 'correct.cu', 'render.cu', 'tracking.cu']
kernel_sources = {
  'single': in_both_precisions + ['callbacks/operation.cu', 'clusters.cu', 'fill.cu',
                                  'time/band.cu', 'time/hartley.cu', 'time/spectra.cu', 'unpack.cu'],
  'double': in_both_precisions + ['histogram.cu', 'fused/fresnel-tables.cu',
                                  'time/eigenvectors.cu', 'time/gram.cu', 'time/projection.cu',
                                  'time/strongest.cu', 'integrate.cu'],
}
cuda_objects = []
foreach precision, sources : kernel_sources
  foreach source : sources
    name = '@0@-@1@.o'.format(fs.stem(source), precision)
    cuda_objects += custom_target(name,
      input: source,
      output: name,
      depfile: name + '.d',
      command: [nvcc, nvcc_args, '-DGF_IN_DOUBLE=@0@'.format((precision == 'double').to_int()),
                '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'])
  endforeach
endforeach

fused_headers = files(
  '../core/format.h',
  '../core/formulas/exponential.h',
  '../core/formulas/gaps.h',
  '../core/formulas/hologram.h',
  '../core/formulas/linear-tone.h',
  '../core/formulas/optics.h',
  '../core/formulas/planes.h',
  '../core/formulas/retrieve.h',
  '../core/formulas/sample.h',
  '../core/formulas/sideband.h',
  '../core/formulas/surface.h',
  '../core/kernel.h',
  '../core/kernels/holograms.h',
  '../core/no-data.h',
  '../core/operations/planes.h',
  '../core/operations/fft.h',
  '../core/operations/flat-field.h',
  '../core/operations/propagate.h',
  '../core/operations/retrieve.h',
  '../core/operations/sideband.h',
  '../core/portable.h',
  '../core/shape.h',
  '../core/spectrum.h',
  'callbacks/frames.h',
  'callbacks/wrappers.cuh',
  'fused/arguments.h',
  'fused/dft.cuh',
  'fused/input.cuh',
  'fused/line-layout.h',
  'fused/cache.cuh',
  'fused/lines.cuh',
  'fused/passes.cuh',
  'fused/sideband-arguments.h',
  'fused/sideband-passes.cuh',
  'fused/plane-passes.cuh',
  'fused/forward-arguments.h',
  'fused/forward.cuh',
  'fused/relay-passes.cuh',
  'fused/relay-shape.h',
  'fused/relay.cuh',
  'fused/chains.cuh',
  'fused/twists.h',
  'fused/twisted-dft.cuh',
  'fused/streaming.cuh',
  'fused/round-trip.cuh',
  'fused/round-shape.h',
  'fused/retrieval-arguments.h',
  'fused/entry.cuh',
  'fused/round-pass.cuh',
  'fused/staged-drafts.cuh',
  'fused/detector-pass.cuh',
  'fused/object-pass.cuh',
  'fused/round-passes.cuh',
  'fused/ctf-arguments.h',
  'fused/ctf-hologram.cuh',
  'fused/ctf-passes.cuh',
)
custom_target('fused-example',
  input: 'fused/example.cu',
  output: 'fused-example.o',
  depend_files: fused_headers,
  command: [nvcc, nvcc_args, '-DGF_IN_DOUBLE=0', '-c', '@INPUT@', '-o', '@OUTPUT@'],
  build_by_default: true)

# What is compiled at run time needs no GPU for that, so the tests use this part too.
fused_compiler_sources = files(
  'callbacks/compile.c',
  'toolkit/compiler.c',
  'fused/compile.c',
  'fused/ctf-schedule.c',
  'fused/layouts.c',
  'fused/relay-schedule.c',
  'fused/retrieval-source.c',
  'fused/round-schedule.c',
  'fused/schedule.c',
) + custom_target('fused-headers',
  input: fused_headers,
  output: 'fused-headers.c',
  command: [find_program('fused/embed.py'), '@OUTPUT@', meson.project_source_root(), '@INPUT@'])

cuda_sources = fused_compiler_sources + files(
  'backend.c',
  'toolkit/driver.c',
  'fused/ctf.c',
  'fused/forward.c',
  'fused/kernel.c',
  'fused/planes.c',
  'fused/propagate.c',
  'fused/rounds.c',
  'fused/sideband.c',
  'time/candidates.c',
  'time/doppler.c',
  'toolkit/runtime.c',
  'toolkit/transform.c',
)
