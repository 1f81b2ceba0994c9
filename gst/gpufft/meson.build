library_sources = files(
  'acquisition.c',
  'acquisition-meta.c',
  'allocator.c',
  'array-shape.c',
  'caps.c',
  'cuda-memory.c',
  'debug.c',
  'element.c',
  'element-caps.c',
  'element-device.c',
  'element-output.c',
  'element-run.c',
  'element-pads.c',
  'element-state.c',
  'endpoint.c',
  'eos-watch.c',
  'feeder.c',
  'given-frames.c',
  'graph.c',
  'host-frames.c',
  'intake.c',
  'late-error.c',
  'mask-meta.c',
  'masking.c',
  'messages.c',
  'open-pipeline.c',
  'deferred-job.c',
  'deferring.c',
  'joining.c',
  'packed-frames.c',
  'per-device.c',
  'placement.c',
  'plan-ahead.c',
  'properties.c',
  'queries.c',
  'runner.c',
  'series.c',
  'stall-watch.c',
  'stamp.c',
  'summary.c',
  'time-joining.c',
  'unpacker.c',
  'wind-down.c',
)

api_sources = files(
  'api/device.c',
  'api/dlpack-export.c',
  'api/dlpack-import.c',
  'api/error.c',
  'api/frames.c',
  'api/memory.c',
  'api/opencl.c',
  'api/plans.c',
)
api_headers = files(
  'gpufft.h',
  'gpufft-device.h',
  'gpufft-dlpack.h',
  'gpufft-error.h',
  'gpufft-frames.h',
  'gpufft-memory.h',
  'gpufft-opencl.h',
  'gpufft-plans.h',
)
if not cc.has_header('dlpack/dlpack.h')
  error('dlpack/dlpack.h is missing: install libdlpack-dev (on conda-forge, dlpack)')
endif

gpufft_library = shared_library('gstgpufft-1.0', core_sources, library_sources, api_sources,
  include_directories: root_include,
  dependencies: [gmodule_dep, gst_dep, gst_base_dep, gst_video_dep, m_dep, dependency('dl')],
  # The types and threads that it makes cannot be unloaded.
  link_args: ['-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
              '-Wl,-z,nodelete'],
  link_depends: 'exports.map',
  soversion: 0,
  install: true,
  install_dir: library_dir,
  install_tag: 'runtime')

# Back ends see core alone; plugins see GStreamer too.
core_dep = declare_dependency(link_with: gpufft_library, include_directories: root_include,
                              dependencies: [glib_dep, m_dep])
gpufft_dep = declare_dependency(dependencies: [core_dep, gst_dep, gst_base_dep, gst_video_dep])

install_headers(api_headers, subdir: 'gstreamer-1.0/gst/gpufft')
import('pkgconfig').generate(gpufft_library,
  filebase: 'gstreamer-gpufft-1.0',
  name: 'gst-gpufft',
  description: 'Embeds the gpufft elements: device buffers, DLPack, pinning, the plan cache',
  requires: 'gstreamer-1.0',
  subdirs: 'gstreamer-1.0',
  variables: {'pluginsdir': '${libdir}/gstreamer-1.0'})

gir_scanner = find_program('g-ir-scanner', required: get_option('introspection'))
gir_dep = dependency('gobject-introspection-1.0', required: get_option('introspection'))
gst_gir = gst_dep.get_variable('girdir', default_value: '') / 'Gst-1.0.gir'
if (gir_scanner.found() and gir_dep.found() and get_option('b_sanitize') == 'none'
    and get_option('introspection').require(import('fs').exists(gst_gir),
                                            error_message: gst_gir + ' is missing').allowed())
  import('gnome').generate_gir(gpufft_library,
    sources: api_headers,
    namespace: 'GstGpuFft',
    nsversion: '1.0',
    identifier_prefix: 'GstGpuFft',
    symbol_prefix: 'gst_gpufft',
    includes: 'Gst-1.0',
    header: 'gst/gpufft/gpufft.h',
    export_packages: 'gstreamer-gpufft-1.0',
    include_directories: root_include,
    dependencies: gst_dep,
    fatal_warnings: get_option('werror'),
    extra_args: '--quiet',
    install: true)
endif
