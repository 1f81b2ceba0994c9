# 4.5 is the first with error handlers for one file rather than the whole process.
tiff_dep = dependency('libtiff-4', version: '>= 4.5', required: get_option('tiff'))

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

sciio_plugin = shared_library('gstsciio', sciio_sources,
  c_args: sciio_arguments,
  dependencies: [gpufft_dep, tiff_dep],
  gnu_symbol_visibility: 'hidden',
  install: true,
  install_dir: plugin_dir,
  install_rpath: '$ORIGIN/..')
