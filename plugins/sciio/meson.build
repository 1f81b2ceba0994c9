# 4.5 is the first with error handlers for one file rather than the whole process.
tiff_dep = dependency('libtiff-4', version: '>= 4.5', required: get_option('tiff'))
lz4_dep = dependency('liblz4', required: get_option('lz4'))
json_dep = dependency('json-glib-1.0', version: '>= 1.6', required: get_option('json-glib'))
zmq_dep = dependency('libzmq', version: '>= 4.2', required: get_option('zmq'))
cbor_dep = dependency('libcbor', version: '>= 0.8', required: get_option('cbor'))

sciio_sources = files(
  'files/foreign.c',
  'files/input-file.c',
  'files/npy-fortran.c',
  'files/npy-header.c',
  'files/npy-reader.c',
  'files/npy-writer.c',
  'files/output-file.c',
  'files/reader.c',
  'files/samples.c',
  'files/tiff-writer.c',
  'files/writer.c',
  'numbered-path.c',
  'pipeline.c',
  'plugin.c',
  'selection.c',
  'stacksink.c',
  'stacksrc.c',
  'timeline.c',
)
sciio_arguments = []
if tiff_dep.found()
  sciio_sources += files(
    'files/tiff-decoder.c',
    'files/tiff-handle.c',
    'files/tiff-page.c',
    'files/tiff-reader.c',
  )
  sciio_arguments += '-DHAVE_TIFF'
endif

# Has the decoders, and defines HAVE_LZ4, where there is LZ4.
codecs_dep = declare_dependency()
if lz4_dep.found()
  codecs = static_library('codecs', 'codecs/codec.c', 'codecs/unshuffle.c',
    dependencies: [core_dep, lz4_dep],
    gnu_symbol_visibility: 'hidden',
    pic: true)
  codecs_dep = declare_dependency(link_with: codecs, dependencies: lz4_dep,
                                  compile_args: '-DHAVE_LZ4')
endif

sciio_plugin = shared_library('gstsciio', sciio_sources,
  c_args: sciio_arguments,
  dependencies: [gpufft_dep, codecs_dep, json_dep, tiff_dep],
  gnu_symbol_visibility: 'hidden',
  install: true,
  install_dir: plugin_dir,
  install_rpath: '$ORIGIN/..')
