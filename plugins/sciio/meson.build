lz4_dep = dependency('liblz4', required: get_option('lz4'))
zstd_dep = dependency('libzstd', required: get_option('zstd'))
# 1.16 is the first that is safe with damaged data.
blosc_dep = dependency('blosc', version: '>= 1.16', required: get_option('blosc'))
json_dep = dependency('json-glib-1.0', version: '>= 1.6', required: get_option('json-glib'))
zmq_dep = dependency('libzmq', version: '>= 4.2', required: get_option('zmq'))
cbor_dep = dependency('libcbor', version: '>= 0.8', required: get_option('cbor'))
zlib_dep = dependency('zlib', required: get_option('zlib'))
expat_dep = dependency('expat', required: get_option('tiff'))
# 4.5 is the first with error handlers for one file rather than the whole process.
tiff_dep = dependency('libtiff-4', version: '>= 4.5',
  required: get_option('tiff').require(expat_dep.found() and zlib_dep.found(),
                                       error_message: 'it needs Expat and the option zlib too'))
hdf5_dep = dependency('hdf5', method: 'pkg-config', version: '>= 1.10.7', include_type: 'system',
  required: get_option('hdf5').require(lz4_dep.found() and zlib_dep.found(),
                                       error_message: 'it needs the options lz4 and zlib too'))

sciio_sources = files(
  'detectors.c',
  'file-caps.c',
  'files/channels.c',
  'files/foreign.c',
  'files/hdf5/byte-shuffle.c',
  'files/hdf5/chunk-tree.c',
  'files/hdf5/chunk-writer.c',
  'files/hdf5/encoding.c',
  'files/hdf5/writer.c',
  'files/input-file.c',
  'files/journal.c',
  'files/location.c',
  'files/npy/fortran.c',
  'files/npy/header.c',
  'files/npy/reader.c',
  'files/npy/writer.c',
  'files/output-file.c',
  'files/picture/picture.c',
  'files/picture/reader.c',
  'files/picture/signature.c',
  'files/reader.c',
  'files/samples.c',
  'files/sequence-reader.c',
  'files/sls/data-files.c',
  'files/sls/description.c',
  'files/sls/fields.c',
  'files/sls/join.c',
  'files/sls/layout.c',
  'files/sls/master.c',
  'files/sls/port.c',
  'files/sls/raw-storage.c',
  'files/sls/reader.c',
  'files/tiff/writer.c',
  'files/writer.c',
  'location-claim.c',
  'numbered-path.c',
  'pipeline.c',
  'playhead.c',
  'plugin.c',
  'record-intake.c',
  'selection.c',
  'sls-image.c',
  'stacksink.c',
  'stacksrc.c',
  'timeline.c',
)
sciio_arguments = []
if tiff_dep.found()
  sciio_sources += files(
    'files/tiff/checksum.c',
    'files/tiff/decoder.c',
    'files/tiff/description.c',
    'files/tiff/frame.c',
    'files/tiff/handle.c',
    'files/tiff/ome-planes.c',
    'files/tiff/ome-reader.c',
    'files/tiff/ome-xml.c',
    'files/tiff/page.c',
    'files/tiff/reader.c',
  )
  sciio_arguments += '-DHAVE_TIFF'
endif
if hdf5_dep.found()
  sciio_sources += files(
    'files/hdf5/amendment.c',
    'files/hdf5/axes.c',
    'files/hdf5/chunks.c',
    'files/hdf5/composer.c',
    'files/hdf5/coverage.c',
    'files/hdf5/experiment.c',
    'files/hdf5/filters.c',
    'files/hdf5/grid.c',
    'files/hdf5/images.c',
    'files/hdf5/library.c',
    'files/hdf5/lzf.c',
    'files/hdf5/mapping-index.c',
    'files/hdf5/masks.c',
    'files/hdf5/nexus.c',
    'files/hdf5/nexus-writer.c',
    'files/hdf5/objects.c',
    'files/hdf5/quantities.c',
    'files/hdf5/parts-read.c',
    'files/hdf5/reader.c',
    'files/hdf5/recording-reader.c',
    'files/hdf5/sample-type.c',
    'files/hdf5/search.c',
    'files/hdf5/selection.c',
    'files/hdf5/stack-read.c',
    'files/hdf5/stack-use.c',
    'files/hdf5/stack.c',
    'files/hdf5/truncation.c',
    'files/hdf5/values.c',
    'files/hdf5/virtual.c',
    'files/hdf5/written-chunks.c',
    'files/sls/hdf5-master.c',
    'files/sls/hdf5-storage.c',
  )
  sciio_arguments += '-DHAVE_HDF5'
endif
picture_deps = []
foreach name, library : {
  'bmp': dependency('lept', version: '>= 1.80', include_type: 'system', required: get_option('bmp')),
  'jpeg': dependency('libjpeg', required: get_option('jpeg')),
  # It is loaded at run time.
  'pgm': (meson.get_compiler('c').has_header('netpbm/pam.h', required: get_option('pgm'))
         ? gmodule_dep : dependency('', required: false)),
  'png': dependency('libpng', version: '>= 1.6', include_type: 'system', required: get_option('png')),
}
  if library.found()
    picture_deps += library
    sciio_sources += files('files/picture' / name + '.c')
    sciio_arguments += '-DHAVE_' + name.to_upper()
  endif
endforeach
if zlib_dep.found()
  sciio_arguments += '-DHAVE_ZLIB'
endif
if json_dep.found()
  sciio_sources += files('json.c')
  sciio_arguments += '-DHAVE_JSON'
endif

# Has the decoders, and defines HAVE_LZ4, where there is LZ4.
codecs_dep = declare_dependency()
if lz4_dep.found()
  codecs = static_library('codecs', 'codecs/codec.c', 'codecs/libraries.c', 'codecs/unshuffle.c',
    c_args: (zstd_dep.found() ? ['-DHAVE_ZSTD'] : []) + (blosc_dep.found() ? ['-DHAVE_BLOSC'] : []),
    dependencies: [core_dep, blosc_dep, lz4_dep, zstd_dep],
    gnu_symbol_visibility: 'hidden',
    pic: true)
  codecs_dep = declare_dependency(link_with: codecs, dependencies: [blosc_dep, lz4_dep, zstd_dep],
                                  compile_args: '-DHAVE_LZ4')
endif

subdir('streams')

sciio_deps = [gpufft_dep, streams_dep, codecs_dep, expat_dep, hdf5_dep, json_dep, picture_deps,
              tiff_dep, zlib_dep]
sciio_plugin = shared_library('gstsciio', sciio_sources,
  c_args: sciio_arguments,
  dependencies: sciio_deps,
  gnu_symbol_visibility: 'hidden',
  install: true,
  install_dir: plugin_dir,
  install_rpath: '$ORIGIN/..')
