lz4_dep = dependency('liblz4', required: get_option('lz4'))
zstd_dep = dependency('libzstd', required: get_option('zstd'))
# 1.16 is the first that is safe with damaged data.
blosc_dep = dependency('blosc', version: '>= 1.16', required: get_option('blosc'))
json_dep = dependency('json-glib-1.0', version: '>= 1.6', required: get_option('json-glib'))
zlib_dep = dependency('zlib', required: get_option('zlib'))
expat_dep = dependency('expat', required: get_option('tiff'))
# 4.5 is the first with error handlers for one file rather than the whole process.
tiff_dep = dependency('libtiff-4', version: '>= 4.5',
  required: get_option('tiff').require(expat_dep.found() and zlib_dep.found(),
                                       error_message: 'it needs Expat and the option zlib too'))
hdf5_dep = dependency('hdf5', method: 'pkg-config', version: '>= 1.10.7', include_type: 'system',
  required: get_option('hdf5').require(lz4_dep.found() and zlib_dep.found(),
                                       error_message: 'it needs the options lz4 and zlib too'))

formats_sources = files(
  'common/channels.c',
  'common/detectors.c',
  'common/extents.c',
  'common/input-file.c',
  'common/journal.c',
  'common/location.c',
  'common/numbered-path.c',
  'common/output-file.c',
  'common/packed-buffer.c',
  'common/reader.c',
  'common/samples.c',
  'common/sls-image.c',
  'common/writer-format.c',
  'foreign.c',
  'hdf5/byte-shuffle.c',
  'hdf5/chunk-tree.c',
  'hdf5/chunk-writer.c',
  'hdf5/encoding.c',
  'hdf5/table-writer.c',
  'hdf5/writer.c',
  'npy/fortran.c',
  'npy/header.c',
  'npy/reader.c',
  'npy/writer.c',
  'open-file.c',
  'open-location.c',
  'picture/picture.c',
  'picture/reader.c',
  'picture/signature.c',
  'poni/known-detectors.c',
  'poni/reader.c',
  'sequence-reader.c',
  'sls/data-files.c',
  'sls/description.c',
  'sls/fields.c',
  'sls/join.c',
  'sls/layout.c',
  'sls/master.c',
  'sls/port.c',
  'sls/raw-storage.c',
  'sls/reader.c',
  'tiff/writer.c',
  'visit.c',
  'writer.c',
)
formats_arguments = []
if tiff_dep.found()
  formats_sources += files(
    'tiff/checksum.c',
    'tiff/decoder.c',
    'tiff/description.c',
    'tiff/frame.c',
    'tiff/handle.c',
    'tiff/ome-planes.c',
    'tiff/ome-reader.c',
    'tiff/ome-xml.c',
    'tiff/page.c',
    'tiff/reader.c',
  )
  formats_arguments += '-DHAVE_TIFF'
endif
if hdf5_dep.found()
  formats_sources += files(
    'hdf5/amendment.c',
    'hdf5/axes.c',
    'hdf5/chunks.c',
    'hdf5/composer.c',
    'hdf5/coverage.c',
    'hdf5/experiment.c',
    'hdf5/filters.c',
    'hdf5/grid.c',
    'hdf5/images.c',
    'hdf5/library.c',
    'hdf5/lzf.c',
    'hdf5/mapping-index.c',
    'hdf5/masks.c',
    'hdf5/nexus.c',
    'hdf5/nexus-writer.c',
    'hdf5/objects.c',
    'hdf5/quantities.c',
    'hdf5/parts-read.c',
    'hdf5/reader.c',
    'hdf5/recording-reader.c',
    'hdf5/sample-type.c',
    'hdf5/search.c',
    'hdf5/selection.c',
    'hdf5/stack-locate.c',
    'hdf5/stack-read.c',
    'hdf5/stack-use.c',
    'hdf5/stack.c',
    'hdf5/truncation.c',
    'hdf5/values.c',
    'hdf5/virtual.c',
    'hdf5/written-chunks.c',
    'sls/hdf5-master.c',
    'sls/hdf5-storage.c',
  )
  formats_arguments += '-DHAVE_HDF5'
endif
picture_deps = []
foreach name, library : {
  'bmp': dependency('lept', version: '>= 1.80', include_type: 'system', required: get_option('bmp')),
  'jpeg': dependency('libjpeg', required: get_option('jpeg')),
  # It is loaded at run time.
  'pgm': (cc.has_header('netpbm/pam.h', required: get_option('pgm'))
         ? gmodule_dep : dependency('', required: false)),
  'png': dependency('libpng', version: '>= 1.6', include_type: 'system', required: get_option('png')),
}
  if library.found()
    picture_deps += library
    formats_sources += files('picture' / name + '.c')
    formats_arguments += '-DHAVE_' + name.to_upper()
  endif
endforeach
foreach name, library : {'BLOSC': blosc_dep, 'ZLIB': zlib_dep, 'ZSTD': zstd_dep}
  if library.found()
    formats_arguments += '-DHAVE_' + name
  endif
endforeach
if lz4_dep.found()
  formats_sources += files('codecs/bslz4-encoder.c', 'codecs/codec.c', 'codecs/libraries.c',
                           'codecs/lz4-walk.c', 'codecs/unshuffle.c')
  formats_arguments += '-DHAVE_LZ4'
endif
if json_dep.found()
  formats_sources += files('common/json.c')
  formats_arguments += '-DHAVE_JSON'
endif

formats_deps = [gpufft_dep, blosc_dep, expat_dep, hdf5_dep, json_dep, lz4_dep, picture_deps,
                tiff_dep, zlib_dep, zstd_dep]
